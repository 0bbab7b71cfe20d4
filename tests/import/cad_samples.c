/* The ZIP writer follows PKWARE's APPNOTE, so that the reader's library is not tested against itself. */
#include "import/cad_samples.h"

#include <zlib.h>

static uint8_t *put(uint8_t *to, uint64_t value, int bytes) {
    for (int i = 0; i < bytes; i++, value >>= 8)
        *to++ = (uint8_t)value;
    return to;
}

size_t zip_parts(const char *parts, size_t size, blob image, uint8_t *to, size_t room) {
    enum { MAX_PARTS = 16, LOCAL_BYTES = 30, SHARED_BYTES = 26, DIRECTORY_BYTES = 4096, MAX_NAME = 128 };
    uint8_t *headers[MAX_PARTS], *at = to;
    size_t count = 0;
    for (const char *end = parts + size, *next; parts < end && count < MAX_PARTS; parts = next) {
        const char *name = parts + 1, *line_end = memchr(name, '\n', (size_t)(end - name));
        if (!line_end || line_end - name > MAX_NAME)
            break;
        next = memchr(line_end, '\f', (size_t)(end - line_end));
        next = WEIR_OR(next, end);
        size_t length = (size_t)(line_end - name);
        blob content = {(uint8_t *)line_end + 1, (size_t)(next - line_end - 1)};
        if (length > 4 && memcmp(line_end - 4, ".png", 4) == 0)
            content = image;
        if ((size_t)(at - to) + LOCAL_BYTES + length + content.size + DIRECTORY_BYTES > room)
            break;
        headers[count++] = at;
        at = put(put(put(at, 0x04034b50, 4), 20, 2), 0, 8);
        at = put(put(put(at, crc32(0, content.bytes, (uInt)content.size), 4), content.size, 4), content.size, 4);
        at = (uint8_t *)memcpy(put(at, length, 4), name, length) + length;
        at = (uint8_t *)memcpy(at, content.bytes, content.size) + content.size;
    }
    uint8_t *directory = at;
    for (size_t i = 0; i < count; i++) {
        size_t length = headers[i][SHARED_BYTES];
        at = (uint8_t *)memcpy(put(put(at, 0x02014b50, 4), 20, 2), headers[i] + 4, SHARED_BYTES) + SHARED_BYTES;
        at = put(put(at, 0, 10), (size_t)(headers[i] - to), 4);
        at = (uint8_t *)memcpy(at, headers[i] + LOCAL_BYTES, length) + length;
    }
    size_t directory_bytes = (size_t)(at - directory);
    at = put(put(put(at, 0x06054b50, 8), count, 2), count, 2);
    return (size_t)(put(put(at, directory_bytes, 4), (size_t)(directory - to), 6) - to);
}

static blob package_of(const char *parts) {
    write_sample_images();
    size_t room = strlen(parts) + (16 << 10);
    blob package = {keep(room, 1), 0};
    package.size = zip_parts(parts, strlen(parts), read_file(scratch("map.png")), package.bytes, room);
    return package;
}

const char *write_package(const char *name, const char *parts) {
    blob package = package_of(parts);
    return write_file(scratch(name), package.bytes, package.size);
}

const char THREEMF_SAMPLE[] =
    "\f_rels/.rels\n<Relationships><Relationship Target='/3D/a%20b.model' Type='/2013/01/3dmodel'/></Relationships>"
    "\f3D/a b.model\n<model unit='inch'><metadata name='Title'>t</metadata><resources>"
    "<basematerials id='1'><base name='a' displaycolor='#80402080'/><base displaycolor='#00ff00'/></basematerials>"
    "<m:colorgroup id='2'><m:color color='#ff0000'/><m:color color='#0000ffff'/></m:colorgroup>"
    "<m:texture2d id='3' path='/3D/t.png' tilestyleu='mirror'/>"
    "<m:texture2dgroup id='4' texid='3'><m:tex2coord u='0' v='1'/></m:texture2dgroup>"
    "<m:compositematerials id='5' matid='1' matindices='0 1'><m:composite values='.5 .5'/></m:compositematerials>"
    "<m:multiproperties id='6' pids='1 4'><m:multi pindices='1'/></m:multiproperties>"
    "<object id='7' pid='1' pindex='0'>" THREEMF_SQUARE(
        "",
        "pid='2' p1='0' p2='1' p3='0'") "</object>"
                                        "<object id='8' name='b'>" THREEMF_SQUARE(
                                            "pid='6' p1='0'",
                                            "pid='5' p1='0' paint_color='4'") "</object>"
                                                                              "<object "
                                                                              "id='9'><components><component "
                                                                              "objectid='7' transform='1 0 0 0 1 0 "
                                                                              "0 0 1 2 0 0'/>"
                                                                              "<component p:path='/3D/c.model' "
                                                                              "objectid='1'/></components></object>"
                                                                              "</resources><build><item "
                                                                              "objectid='8'/><item "
                                                                              "objectid='9'/></build></model>"
                                                                              "\f3D/c.model\n" THREEMF(
                                                                                  "<object id='1'>" THREEMF_SQUARE(
                                                                                      "", "") "</object>",
                                                                                  "") "\f3D/t.png\n"
                                                                                      "\fMetadata/"
                                                                                      "Slic3r_PE_model.config\n<"
                                                                                      "config><object "
                                                                                      "id='7'><volume firstid='9' "
                                                                                      "lastid='9'>"
                                                                                      "<metadata key='volume_type' "
                                                                                      "value='SupportBlocker'/></"
                                                                                      "volume></object></config>";

void threemf_samples(sample_taker *take) {
    blob package = package_of(THREEMF_SAMPLE);
    take(package.bytes, package.size);
}

const char *dxf_of(const char *words) {
    char *lines = text("%s", words);
    for (char *space = lines; (space = strchr(space, ' ')) != NULL;)
        *space = '\n';
    return lines;
}

void dxf_samples(sample_taker *take) {
    const char *sample = dxf_of(
        "0 SECTION 2 TABLES 0 LAYER 2 a 62 30 0 ENDSEC 0 SECTION 2 BLOCKS 0 BLOCK 2 b 10 1 0 3DFACE 62 0 " DXF_FACE
        "0 ENDBLK 0 ENDSEC " DXF_ENTITIES(
            "0 INSERT 8 a 2 b 41 2 50 30 70 2 44 3 210 1 0 SOLID 420 255 " DXF_FACE "0 LINE 0 TEXT "
            "0 POLYLINE 70 64 0 VERTEX 70 192 0 VERTEX 70 192 10 1 0 VERTEX 70 192 20 1 "
            "0 VERTEX 70 128 71 1 72 -2 73 3 0 SEQEND "
            "0 POLYLINE 70 16 71 2 72 2 0 VERTEX 0 VERTEX 10 1 0 VERTEX 20 1 0 VERTEX 30 1 0 SEQEND "
            "0 MESH 92 3 10 0 10 1 10 0 20 1 93 4 90 3 90 0 90 1 90 2 94 0 "));
    take(sample, strlen(sample) - 1);
}

void off_samples(sample_taker *take) {
    static const char *const samples[] = {
        CONCAVE_OFF, "OFF3 2 0\n# c\n0 0 0\n1 0 0\n0 1 0\n2 0 1\n3 0 1 2 255 0 0 128\n",
        "STCNOFF\n3 1\n0 0 0 0 0 1 1 0 0 1 0 0\n1 0 0 0 0 1 0 .5 0 1 1 0\n0 1 0 0 0 1 0 0 1 1 0 1\n3 0 1 2\n"};
    for (size_t i = 0; i < WEIR_COUNT(samples); i++)
        take(samples[i], strlen(samples[i]));
}
