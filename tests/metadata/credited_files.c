/* Writes files with credit and georeferencing in each format that has a field for it. */
#include "metadata/credited_files.h"

#include "bake/import/metadata.h"

#include <tiffio.h>
#include <vips/vips.h>
#include <zlib.h>

static const uint16_t UTM_KEYS[] = {1, 1, 0,    4,     1024, 0, 1,    1, 1025, 0,
                                    1, 1, 1026, 34737, 22,   0, 3072, 0, 1,    32633};
const geo_tag UTM_TAGS[] = {{33550, 3, (const double[]){0.05, 0.05, 0}},
                            {33922, 6, (const double[]){0, 0, 0, 500000.123456789, 5400000.987654321, 0}},
                            {34735, WEIR_COUNT(UTM_KEYS), UTM_KEYS},
                            {34737, 23, "WGS 84 / UTM zone 33N|"},
                            {0}};

static TIFFDataType type_of(uint32_t tag) {
    if (tag == 34735)
        return TIFF_SHORT;
    return tag == 34737 ? TIFF_ASCII : TIFF_DOUBLE;
}

const char *write_geotiff(const char *name, const char *mode, uint16_t orientation, const geo_tag *tags) {
    TIFF *tiff = TIFFOpen(scratch(name), mode);
    assert_non_null(tiff);
    const uint32_t layout[][2] = {{TIFFTAG_IMAGEWIDTH, GEOTIFF_WIDTH},    {TIFFTAG_IMAGELENGTH, GEOTIFF_HEIGHT},
                                  {TIFFTAG_SAMPLESPERPIXEL, 3},           {TIFFTAG_BITSPERSAMPLE, 8},
                                  {TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_RGB}, {TIFFTAG_ORIENTATION, orientation}};
    for (size_t i = 0; i < WEIR_COUNT(layout); i++)
        assert_true(TIFFSetField(tiff, layout[i][0], layout[i][1]));
    assert_true(TIFFSetField(tiff, TIFFTAG_COPYRIGHT, COPYRIGHT) && TIFFSetField(tiff, TIFFTAG_ARTIST, AUTHOR));
    assert_true(TIFFSetField(tiff, TIFFTAG_DATETIME, DATE));
    for (const geo_tag *tag = tags; tag->tag; tag++) {
        TIFFFieldInfo field = {tag->tag, TIFF_VARIABLE2, TIFF_VARIABLE2, type_of(tag->tag), FIELD_CUSTOM, 1,
                               1,        "geo"};
        assert_int_equal(TIFFMergeFieldInfo(tiff, &field, 1), 0);
        assert_true(TIFFSetField(tiff, tag->tag, tag->count, tag->values));
    }
    for (uint32_t y = 0; y < GEOTIFF_HEIGHT; y++) {
        uint8_t row[GEOTIFF_WIDTH][3] = {0};
        for (uint32_t x = 0; x < GEOTIFF_WIDTH; x++) {
            row[x][0] = (uint8_t)x;
            row[x][1] = (uint8_t)y;
        }
        assert_int_equal(TIFFWriteScanline(tiff, row, y, 0), 1);
    }
    TIFFClose(tiff);
    return scratch(name);
}

geo_tag read_geo_tag(const char *path, uint32_t tag) {
    TIFFSetWarningHandler(NULL);
    TIFF *tiff = TIFFOpen(path, "r");
    assert_non_null(tiff);
    geo_tag found = {.tag = tag};
    const void *values;
    if (TIFFFindField(tiff, tag, TIFF_ANY) && TIFFGetField(tiff, tag, &found.count, &values)) {
        size_t size = found.count * (size_t)TIFFDataWidth(type_of(tag));
        found.values = memcpy(keep(size, 1), values, size);
    }
    TIFFClose(tiff);
    return found;
}

static void put_chunk(FILE *file, const char *type_and_data, size_t size) {
    uint32_t length = GUINT32_TO_BE(size - 4);
    uint32_t crc = GUINT32_TO_BE(crc32(0, (const uint8_t *)type_and_data, (uInt)size));
    fwrite(&length, 4, 1, file);
    fwrite(type_and_data, 1, size, file);
    fwrite(&crc, 4, 1, file);
}

#define PUT_CHUNK(file, literal) put_chunk(file, literal, sizeof(literal) - 1)

/* In Latin-1 before the image data, in UTF-8 after it, or compressed. */
static const char *write_credited_png(int form) {
    enum { HEADER_BYTES = 33, END_BYTES = 12 };
    const char *path = write_png(scratch(text("credited%d.png", form)), flat_picture(1, 2, 3, 255));
    blob png = read_file(path);
    size_t split = form == 1 ? png.size - END_BYTES : HEADER_BYTES;
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    fwrite(png.bytes, 1, split, file);
    PUT_CHUNK(file, "tEXtAuthor\0" AUTHOR);
    if (form == 0) {
        PUT_CHUNK(file, "tEXtCopyright\0\xa9 2024 Survey & Co");
    } else if (form == 1) {
        PUT_CHUNK(file, "iTXtCopyright\0\0\0de\0Urheberrecht\0" COPYRIGHT);
    } else {
        char chunk[128] = "zTXtCopyright";
        size_t head = strlen(chunk) + 2;
        uLongf size = sizeof chunk - head;
        assert_int_equal(compress((uint8_t *)chunk + head, &size, (const uint8_t *)COPYRIGHT, strlen(COPYRIGHT)),
                         Z_OK);
        put_chunk(file, chunk, head + size);
    }
    fwrite(png.bytes + split, 1, png.size - split, file);
    fclose(file);
    return path;
}

/* Exif data is a TIFF, so one of those serves. libvips would turn its text into ASCII, so it is added here: as a
 * JPEG's first segment, or as a WebP's last chunk. */
static const char *write_with_exif(const char *name) {
    blob exif = read_file(write_geotiff("exif.tif", "wb", 1, (geo_tag[]){{0}}));
    exif.size += exif.size % 2;
    VipsImage *image;
    assert_int_equal(VIPS_INIT("test"), 0);
    assert_int_equal(vips_black(&image, 8, 8, "bands", 3, NULL), 0);
    assert_int_equal(vips_image_write_to_file(image, scratch(name), "strip", TRUE, NULL), 0);
    g_object_unref(image);
    blob plain = read_file(scratch(name));
    FILE *file = fopen(scratch(name), "wb");
    assert_non_null(file);
    if (plain.bytes[0] == 0xff) {
        fprintf(file, "\xff\xd8\xff\xe1%c%cExif%c%c", (int)(exif.size + 8) >> 8, (int)(exif.size + 8) & 255, 0, 0);
        fwrite(exif.bytes, 1, exif.size, file);
        fwrite(plain.bytes + 2, 1, plain.size - 2, file);
    } else {
        /* Some versions of libvips end it with Exif data of their own, even when told not to. */
        for (size_t at = 0; at + 4 <= plain.size; at += 2)
            if (memcmp(plain.bytes + at, "EXIF", 4) == 0)
                plain.size = at;
        uint32_t riff_size = (uint32_t)(plain.size + exif.size), chunk_size = (uint32_t)exif.size;
        memcpy(plain.bytes + 4, &riff_size, 4);
        fwrite(plain.bytes, 1, plain.size, file);
        fputs("EXIF", file);
        fwrite(&chunk_size, 4, 1, file);
        fwrite(exif.bytes, 1, exif.size, file);
    }
    fclose(file);
    return scratch(name);
}

static const char *write_credited_gltf(void) {
    test_mesh sheet = mesh_sheet(1, 1, 0);
    const char *json = (char *)read_file(write_model("credited", &(test_model){&sheet, .mesh_count = 1})).bytes;
    const char *version = strstr(json, "\"version\"");
    return write_text("credited.gltf", text("%.*s'copyright': '%s', 'extras': {'author': '%s'}, %s",
                                            (int)(version - json), json, COPYRIGHT, AUTHOR, version));
}

static const char COLLADA[] =
    "<?xml version='1.0'?>\n<COLLADA version='1.4.1'><asset><contributor><author>" AUTHOR "</author>"
    "<copyright>\n  &#169; 2024 Survey &amp; Co </copyright></contributor></asset>"
    "<library_geometries><geometry id='g'><mesh><source id='p'>"
    "<float_array id='a' count='9'>0 0 0 1 0 0 0 1 0</float_array><technique_common>"
    "<accessor source='#a' count='3' stride='3'><param name='X' type='float'/><param name='Y' type='float'/>"
    "<param name='Z' type='float'/></accessor></technique_common></source>"
    "<vertices id='v'><input semantic='POSITION' source='#p'/></vertices>"
    "<triangles count='1'><input semantic='VERTEX' source='#v' offset='0'/><p>0 1 2</p></triangles>"
    "</mesh></geometry></library_geometries><library_visual_scenes><visual_scene id='s'><node id='n'>"
    "<instance_geometry url='#g'/></node></visual_scene></library_visual_scenes>"
    "<scene><instance_visual_scene url='#s'/></scene></COLLADA>\n";

const char *write_credited_file(int number) {
    static const char exr[] = "v/1\x01\x02\0\0\0"
                              "owner\0string\0\x13\0\0\0" COPYRIGHT;
    switch (number) {
    case 3:
        return write_geotiff("credited.tif", "w8b", 1, UTM_TAGS);
    case 4:
        return write_geotiff("little.tif", "wl", 1, UTM_TAGS);
    case 5:
        return write_with_exif("credited.jpg");
    case 6:
        return write_with_exif("credited.webp");
    case 7:
        return write_text("credited.dae", COLLADA);
    case 8:
        return write_credited_gltf();
    case CREDITED_EXR:
        return write_file(scratch("credited.exr"), exr, sizeof exr);
    default:
        return write_credited_png(number);
    }
}

bool reads_copyright(const char *name, const uint8_t *bytes, size_t size) {
    weir_heap heap = {0};
    weir_scene scene = {.desc = &(weir_bake_desc){0}, .memory = {.heap = &heap}};
    weir_node asset = {0};
    uint8_t *copy = malloc(WEIR_MAX(size, 1));
    assert_non_null(copy);
    weir_metadata_read_file(&(metadata_importer){&scene, &asset, name, 0},
                            (weir_mapping){memcpy(copy, bytes, size), size});
    free(copy);
    assert_true(weir_annotations_are_valid(weir_node_annotations(&asset)));
    bool found = strcmp(weir_metadata_read(weir_node_annotations(&asset)).copyright, COPYRIGHT) == 0;
    weir_scene_free(&scene);
    return found;
}
