#include "bake/image/decoder.h"

weir_status weir_scene_add_texture(weir_scene *scene, weir_scene_texture texture, uint32_t *number,
                                   weir_error *error) {
    weir_decoder decoder;
    WEIR_TRY(weir_decoder_open(&texture.image, &decoder, error));
    texture.info.width = decoder.width;
    texture.info.height = decoder.height;
    texture.decoder_bytes = decoder.held_bytes;
    if (texture.info.meaning == WEIR_MEANING_COLOR && !decoder.has_alpha)
        texture.info.meaning = WEIR_MEANING_OPAQUE_COLOR;
    if (decoder.deep)
        weir_log_write(&scene->desc->log, "%s: only 8 bits of each channel are kept", texture.image.label);
    weir_decoder_close(&decoder);
    if (!WEIR_PUSH(scene->memory.heap, &scene->textures, texture))
        return WEIR_OUT_OF_MEMORY(error);
    *number = (uint32_t)scene->textures.count;
    return WEIR_OK;
}
