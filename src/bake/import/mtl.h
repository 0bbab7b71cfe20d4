/* The MTL material libraries of an OBJ file: opening them, and adding the materials that its faces use. */
#ifndef WEIR_BAKE_MTL_H
#define WEIR_BAKE_MTL_H

#include "bake/import/importer.h"
#include "bake/import/text.h"

typedef struct mtl_definition {
    const char *path, *folder; /* of its library; the folder as the model names it */
    const char *start, *end;   /* its lines */
} mtl_definition;

typedef struct mtl_libraries {
    weir_scene *scene;
    const char *model; /* the OBJ file's path */
    weir_scope memory;
    WEIR_ARRAY(mtl_definition) definitions;
    weir_map by_name;    /* into `definitions` */
    weir_map seen;       /* the "mtllib" statements and the libraries that have been dealt with */
    bool incomplete;     /* a library was missing */
    bool colors_instead; /* the model has vertex colours and no UVs, so maps could only spoil it */
} mtl_libraries;

/* Takes what follows "mtllib". */
weir_status weir_mtl_open(mtl_libraries *libraries, text_span names, weir_error *error);
/* Adds it as the scene's last material. Images are looked for only here, so an unused material may lack them. */
weir_status weir_mtl_add_material(mtl_libraries *libraries, const char *name, weir_error *error);
void weir_mtl_close(mtl_libraries *libraries);

/* Equal for names that differ only in how their accents are composed. */
uint64_t weir_mtl_key(text_span name);

#endif
