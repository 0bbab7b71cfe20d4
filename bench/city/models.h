/* The city's generated models. */
#ifndef WEIR_BENCH_CITY_MODELS_H
#define WEIR_BENCH_CITY_MODELS_H

/* Each returns the path of a pack in `folder`, and bakes it first unless it is there. The whole city's glTF is left
 * beside its pack. */
const char *city_assets_pack(const char *folder);
const char *city_scene_pack(const char *folder);

#endif
