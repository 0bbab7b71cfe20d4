/* The first bytes of files that Weir does not read, and what to tell the user of each. */
#include "base/signatures.h"

typedef struct signature {
    const char *start;
    size_t size;
    const char *verdict;
} signature;

#define STARTS(text) text, sizeof(text) - 1
#define WEB_PAGE "it is an HTML page, saved in place of the file; download the raw file"
#define TILE "it is a 3D Tiles "
#define CONVERT "; Weir does not read that, so export it as glTF, OBJ or PLY"
#define RESAVE "; Weir does not read that, so save it as PNG or TIFF"
#define UNPACK "; unpack it first"

/* In lower case, and after any white space. */
static const signature TEXT_PLACEHOLDERS[] = {
    {STARTS("version https://git-lfs."), "it is a Git LFS pointer, and not the file itself; run `git lfs pull`"},
    {STARTS("/annex/objects/"), "it is a git-annex pointer, and not the file itself; run `git annex get`"},
    {STARTS("<!doctype html"), WEB_PAGE},
    {STARTS("<html"), WEB_PAGE},
    {STARTS("<error><code>"), "it is a server's error reply, saved in place of the file; download it again"}};

static const signature APPLE_DOUBLE = {
    STARTS("\0\5\x16\7\0\2\0\0"), "it is the metadata that macOS writes beside a file, and not the file itself"};

static const signature OTHER_FORMATS[] = {
    {STARTS("b3dm"), TILE "b3dm tile; take its GLB out, as `3d-tiles-tools b3dmToGlb` does"},
    {STARTS("i3dm"), TILE "i3dm tile; take its GLB out, as `3d-tiles-tools i3dmToGlb` does"},
    {STARTS("cmpt"), TILE "cmpt tile; take its GLBs out, as `3d-tiles-tools cmptToGlb` does"},
    {STARTS("pnts"), TILE "pnts tile, a point cloud, and Weir bakes triangles"},
    {STARTS("subt"), TILE "subtree, which only lists tiles"},
    {STARTS("LASF"), "it is a LAS or LAZ point cloud, and Weir bakes triangles"},
    {STARTS("ASTM-E57"), "it is an E57 point cloud, and Weir bakes triangles"},
    {STARTS("DRACO"), "it is a bare Draco file, and Weir reads Draco only within glTF"},
    {STARTS("BLENDER"), "it is a Blender file" CONVERT},
    {STARTS("PXR-USDC"), "it is a USD file" CONVERT},
    {STARTS("#usda"), "it is a USD file" CONVERT},
    {STARTS("ISO-10303-21"), "it is a STEP or IFC file" CONVERT},
    {STARTS("AC10"), "it is a DWG drawing; Weir does not read that, so save it as an ASCII DXF"},
    {STARTS("AutoCAD Binary DXF"),
     "it is a binary DXF, and Weir reads only the text form; save it as an ASCII DXF"},
    {STARTS("GIF8"), "it is a GIF image" RESAVE},
    {STARTS("8BPS"), "it is a Photoshop document" RESAVE},
    {STARTS("\0\0\0\x0cjP  "), "it is a JPEG 2000 image" RESAVE},
    {STARTS("\0\0\0\x0cJXL "), "it is a JPEG XL image" RESAVE},
    {STARTS("\x1f\x8b\x08"), "it is compressed with gzip" UNPACK},
    {STARTS("PK\3\4"), "it is a ZIP archive" UNPACK},
    {STARTS("7z\xbc\xaf"), "it is a 7-Zip archive" UNPACK},
    {STARTS("Rar!"), "it is a RAR archive" UNPACK}};

static bool starts_with(const uint8_t *bytes, size_t size, const signature *sought) {
    return size >= sought->size && memcmp(bytes, sought->start, sought->size) == 0;
}

static weir_status refuse_any(const uint8_t *bytes, size_t size, const signature *list, size_t count,
                              weir_error *error) {
    for (const signature *each = list; each < list + count; each++)
        if (starts_with(bytes, size, each))
            return WEIR_FAIL(error, WEIR_UNSUPPORTED, "%s", each->verdict);
    return WEIR_OK;
}

weir_status weir_refuse_placeholder(const uint8_t *bytes, size_t size, weir_error *error) {
    enum { TEXT_BYTES = 256 };
    WEIR_TRY(refuse_any(bytes, size, &APPLE_DOUBLE, 1, error));
    char text[TEXT_BYTES + 1] = "";
    for (size_t i = 0; i < WEIR_MIN(size, TEXT_BYTES); i++)
        text[i] = (char)(bytes[i] >= 'A' && bytes[i] <= 'Z' ? bytes[i] - 'A' + 'a' : bytes[i]);
    const char *start = text + strspn(text, "\xef\xbb\xbf \t\r\n");
    if (strncmp(start, "<?xml", strlen("<?xml")) == 0 && strchr(start, '>'))
        start = strchr(start, '>') + 1;
    start += strspn(start, " \t\r\n");
    return refuse_any((const uint8_t *)start, strlen(start), TEXT_PLACEHOLDERS, WEIR_COUNT(TEXT_PLACEHOLDERS),
                      error);
}

weir_status weir_refuse_other_format(const uint8_t *bytes, size_t size, weir_error *error) {
    WEIR_TRY(weir_refuse_placeholder(bytes, size, error));
    return refuse_any(bytes, size, OTHER_FORMATS, WEIR_COUNT(OTHER_FORMATS), error);
}
