/* Lays out the headers of BMP, TGA, OpenEXR and Radiance. */
#include "texture/bitmap_files.h"

#include "base/fields.h"

enum { ROOM = 1 << 14 };

static weir_fields start_file(void) {
    return weir_fields_write(keep(ROOM, 1), ROOM);
}

static void put(weir_fields *file, uint64_t value, size_t size) {
    weir_field_bytes(file, &value, size);
}

static void put_blob(weir_fields *file, blob bytes) {
    if (bytes.size)
        weir_field_bytes(file, bytes.bytes, bytes.size);
}

static void put_name(weir_fields *file, const char *name) {
    weir_field_bytes(file, (void *)name, strlen(name) + 1);
}

static void put_palette(weir_fields *file, size_t count, size_t entry_bytes) {
    for (size_t i = 0; i < count; i++)
        put(file, __builtin_bswap32(BITMAP_PALETTE[i]) >> 8 | 0x80000000, entry_bytes);
}

static blob end_file(weir_fields file) {
    assert_false(file.failed);
    return (blob){file.to, file.at};
}

blob bmp_generate(bmp_file desc) {
    enum { PIXELS_AT = 10, INFO_AT = 14, CORE = 12, INFO = 40 };
    weir_fields file = start_file();
    put_name(&file, "BM");
    file.at = INFO_AT;
    put(&file, desc.version, 4);
    put(&file, (uint32_t)desc.width, desc.version == CORE ? 2 : 4);
    put(&file, (uint32_t)desc.height, desc.version == CORE ? 2 : 4);
    put(&file, 1, 2);
    put(&file, desc.bits, 2);
    put(&file, desc.compression, 4);
    file.at = INFO_AT + INFO;
    if (desc.masks[0] || desc.masks[3])
        weir_field_bytes(&file, desc.masks, desc.version == INFO && !desc.masks[3] ? 12 : 16);
    if (desc.profile.size) {
        memcpy(file.to + INFO_AT + 56, (char[]){'D', 'E', 'B', 'M'}, 4);
        memcpy(file.to + INFO_AT + 112,
               (uint32_t[]){desc.version + (uint32_t)desc.pixels.size, (uint32_t)desc.profile.size}, 8);
    }
    file.at = desc.version == INFO ? file.at : INFO_AT + desc.version;
    if (desc.bits <= 8)
        put_palette(&file, desc.bits == 1 ? 2 : 4, desc.version == CORE ? 3 : 4);
    file.to[PIXELS_AT] = (uint8_t)file.at;
    put_blob(&file, desc.pixels);
    put_blob(&file, desc.profile);
    return end_file(file);
}

blob tga_generate(tga_file desc) {
    enum { EXTENSION_BYTES = 495 };
    weir_fields file = start_file();
    put_blob(&file, BYTES(2, desc.map_bits != 0, desc.type, 2, 0, 4, 0, desc.map_bits, 0, 0, 0, 0, desc.width, 0, 1,
                          0, desc.bits, desc.descriptor, 'i', 'd'));
    put_palette(&file, 4, desc.map_bits / 8);
    put_blob(&file, desc.pixels);
    if (desc.has_extension) {
        size_t extension = file.at;
        put(&file, EXTENSION_BYTES, 2);
        file.at = extension + EXTENSION_BYTES - 1;
        put(&file, desc.attributes_type, 1);
        put(&file, extension, 8);
        put_name(&file, "TRUEVISION-XFILE.");
    }
    return end_file(file);
}

static void put_attribute(weir_fields *file, const char *name, const char *type, const void *value, size_t size) {
    put_name(file, name);
    put_name(file, type);
    put(file, size, 4);
    weir_field_bytes(file, (void *)value, size);
}

enum { EXR_SIDE = 8 };

static size_t count_channels(const exr_file_part *part) {
    size_t count = 0;
    while (part->channels[count].name)
        count++;
    return count;
}

static void put_exr_header(weir_fields *file, const exr_file_part *part, uint8_t compression) {
    weir_fields list = start_file();
    for (size_t c = 0; c < count_channels(part); c++) {
        put_name(&list, part->channels[c].name);
        put_blob(&list, BYTES(1, [8] = 1, [12] = 1, [15] = 0));
    }
    const int32_t window[] = {-2, 3, -3 + EXR_SIDE, 2 + EXR_SIDE};
    put_attribute(file, "channels", "chlist", list.to, list.at + 1);
    put_attribute(file, "compression", "compression", &compression, 1);
    put_attribute(file, "dataWindow", "box2i", window, sizeof window);
    put_attribute(file, "displayWindow", "box2i", window, sizeof window);
    if (part->name) {
        put_attribute(file, "name", "string", part->name, strlen(part->name));
        put_attribute(file, "type", "string", "scanlineimage", 13);
        put_attribute(file, "chunkCount", "int", &(int32_t){EXR_SIDE}, 4);
    }
    put(file, 0, 1);
}

blob exr_generate(const exr_file_part *parts, uint32_t count, uint8_t compression) {
    weir_fields file = start_file();
    put_blob(&file, BYTES(0x76, 0x2f, 0x31, 1, 2, count > 1 ? 0x10 : 0, 0, 0));
    for (uint32_t p = 0; p < count; p++)
        put_exr_header(&file, &parts[p], compression);
    file.at += count > 1;
    weir_fields offsets = file;
    file.at += (size_t)count * EXR_SIDE * 8;
    for (uint32_t chunk = 0; chunk < count * EXR_SIDE; chunk++) {
        const exr_file_part *part = &parts[chunk / EXR_SIDE];
        put(&offsets, file.at, 8);
        put(&file, chunk / EXR_SIDE, count > 1 ? 4 : 0);
        put(&file, 3 + chunk % EXR_SIDE, 4);
        put(&file, count_channels(part) * EXR_SIDE * 2, 4);
        for (size_t i = 0; i < count_channels(part) * EXR_SIDE; i++)
            put(&file, part->channels[i / EXR_SIDE].half, 2);
    }
    return end_file(file);
}

blob radiance_generate(const char *size, blob scanlines) {
    weir_fields file = start_file();
    const char *header = text("#?RADIANCE\n# a comment\nFORMAT=32-bit_rle_rgbe\n\n%s\n", size);
    put_blob(&file, (blob){(uint8_t *)header, strlen(header)});
    put_blob(&file, scanlines);
    return end_file(file);
}
