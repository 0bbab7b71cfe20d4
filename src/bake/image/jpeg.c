/* Reads JPEG through libjpeg, straight into the caller's rows. */
#include "bake/image/reader.h"
#include "bake/image/samples.h"
#include "bake/image/tiff.h"
#include "page/libjpeg.h"

#include <jerror.h>
#include <stdlib.h>

enum { EXIF_MARKER = JPEG_APP0 + 1, ICC_MARKER = JPEG_APP0 + 2, WHOLE_MARKER = 0xffff };
/* Each scan of a progressive file passes over the whole image, and a few bytes can ask for one. Encoders write
 * about ten. */
enum { MAX_SCANS = 500 };

typedef struct jpeg_reader {
    struct jpeg_decompress_struct jpeg;
    weir_jpeg_exit exit;
    bool one_huffman_scan, ran_out;
    JOCTET *profile; /* from malloc */
    weir_sample_converter samples;
} jpeg_reader;

static bool recognise(const void *start, size_t size) {
    return WEIR_STARTS_WITH(start, size, WEIR_JPEG_SIGNATURE);
}

/* libjpeg only warns of corrupt data, so a warning fails the read unless it loses no pixels. */
static void on_message(j_common_ptr jpeg, int level) {
    jpeg_reader *reader = jpeg->client_data;
    int code = jpeg->err->msg_code;
    reader->ran_out |= code == JWRN_JPEG_EOF;
    /* If more than the end marker is missing from such a scan, another warning follows. */
    bool harmless = code == JWRN_EXTRANEOUS_DATA || code == JWRN_NOT_SEQUENTIAL || code == JWRN_JFIF_MAJOR ||
                    code == JWRN_ADOBE_XFORM || code == JWRN_BOGUS_ICC ||
                    (code == JWRN_JPEG_EOF && reader->one_huffman_scan);
    if ((level < 0 && !harmless) || reader->jpeg.input_scan_number > MAX_SCANS)
        jpeg->err->error_exit(jpeg);
}

static weir_status jpeg_failure(jpeg_reader *reader, weir_error *error) {
    const struct jpeg_error_mgr *manager = &reader->exit.manager;
    char cause[JMSG_LENGTH_MAX];
    manager->format_message((j_common_ptr)&reader->jpeg, cause);
    if (reader->ran_out)
        return WEIR_FAIL(error, WEIR_DAMAGED, "the JPEG image is truncated");
    if (reader->jpeg.input_scan_number > MAX_SCANS)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "the JPEG image has more than %d scans", MAX_SCANS);
    switch (manager->msg_code) {
    case JERR_OUT_OF_MEMORY:
        return WEIR_OUT_OF_MEMORY(error);
    case JERR_BAD_PRECISION:
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "a JPEG of %d bits a sample is not supported",
                         manager->msg_parm.i[0]);
    case JERR_SOF_UNSUPPORTED:
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "lossless and hierarchical JPEG are not supported");
    case JERR_EMPTY_IMAGE:
    case JERR_IMAGE_TOO_BIG:
    case JERR_FRACT_SAMPLE_NOTIMPL:
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "libjpeg does not read this kind of JPEG: %s", cause);
    default:
        if (manager->msg_code == JERR_UNKNOWN_MARKER && manager->msg_parm.i[0] == 0xf7)
            return WEIR_FAIL(error, WEIR_UNSUPPORTED, "JPEG-LS is not supported");
        return WEIR_FAIL(error, WEIR_DAMAGED, "the JPEG image is damaged: %s", cause);
    }
}

/* Exif and the Multi-Picture Format both hold TIFF's tags, after a name. */
static uint32_t read_marker_tag(const jpeg_reader *reader, int kind, const char *name, size_t name_bytes,
                                uint16_t tag) {
    for (jpeg_saved_marker_ptr marker = reader->jpeg.marker_list; marker; marker = marker->next)
        if (marker->marker == kind && marker->data_length > name_bytes && !memcmp(marker->data, name, name_bytes))
            return weir_tiff_read_tag((weir_mapping){marker->data + name_bytes, marker->data_length - name_bytes},
                                      tag, 0);
    return 0;
}

/* With several scans, libjpeg holds every coefficient. */
static uint64_t coefficient_bytes(const struct jpeg_decompress_struct *jpeg) {
    uint64_t bytes = 0;
    for (int c = 0; c < jpeg->num_components; c++)
        bytes +=
            (uint64_t)jpeg->comp_info[c].width_in_blocks * jpeg->comp_info[c].height_in_blocks * sizeof(JBLOCK);
    return bytes;
}

/* The mean over the 3x3 lowest frequencies, where a picture has most of its coefficients. */
static float luma_step(const struct jpeg_decompress_struct *jpeg) {
    enum { SIDE = 3 };
    int number = jpeg->comp_info[0].quant_tbl_no;
    const JQUANT_TBL *table = number >= 0 && number < NUM_QUANT_TBLS ? jpeg->quant_tbl_ptrs[number] : NULL;
    float sum = 0;
    for (int i = 0; table && i < SIDE * SIDE; i++) {
        int index = i / SIDE * DCTSIZE + i % SIDE;
        sum += (float)table->quantval[index];
    }
    return sum / (SIDE * SIDE);
}

static weir_status read_header(weir_decoder *decoder, jpeg_reader *reader, weir_error *error) {
    enum { ORIENTATION = 274, NUMBER_OF_IMAGES = 0xb001 };
    struct jpeg_decompress_struct *jpeg = &reader->jpeg;
    jpeg_create_decompress(jpeg);
    jpeg_mem_src(jpeg, decoder->file.bytes, decoder->file.size);
    jpeg_save_markers(jpeg, EXIF_MARKER, WHOLE_MARKER);
    jpeg_save_markers(jpeg, ICC_MARKER, WHOLE_MARKER);
    jpeg_read_header(jpeg, TRUE);
    if (jpeg->jpeg_color_space == JCS_UNKNOWN)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "a JPEG of %d components is not supported", jpeg->num_components);
    weir_image_facts *facts = &decoder->facts;
    memcpy(facts->format, "JPEG", 5);
    facts->width = jpeg->image_width;
    facts->height = jpeg->image_height;
    facts->luma_step = luma_step(jpeg);
    facts->orientation = read_marker_tag(reader, EXIF_MARKER, "Exif\0", 6, ORIENTATION);
    if (read_marker_tag(reader, ICC_MARKER, "MPF", 4, NUMBER_OF_IMAGES) > 1)
        weir_image_drop(facts, "its further pictures, such as a preview, a gain map or a second view");
    reader->one_huffman_scan = !jpeg_has_multiple_scans(jpeg) && !jpeg->arith_code;
    facts->extra_bytes = jpeg_has_multiple_scans(jpeg) ? coefficient_bytes(jpeg) : 0;
    facts->extra_reason = jpeg->progressive_mode ? "a progressive JPEG" : "a JPEG of several scans";

    /* Inks are stored inverted, as Photoshop does it. */
    bool inks = jpeg->num_components == 4;
    weir_sample_format format = {inks ? WEIR_COLORS_CMYK : WEIR_COLORS_RGB, .bits = 8, .inverted = inks};
    if (jpeg->num_components == 1)
        format.model = WEIR_COLORS_GREY;
    unsigned profile_bytes = 0;
    if (jpeg_read_icc_profile(jpeg, &reader->profile, &profile_bytes))
        format.profile = (weir_mapping){reader->profile, profile_bytes};
    weir_samples_open(decoder, &format, &reader->samples);
    jpeg->out_color_space = inks ? JCS_CMYK : JCS_EXT_RGBA;
    return WEIR_OK;
}

static weir_status open_image(weir_decoder *decoder, weir_error *error) {
    jpeg_reader *reader = decoder->state = WEIR_NEW(&decoder->memory, jpeg_reader, 1);
    if (!reader)
        return WEIR_OUT_OF_MEMORY(error);
    reader->jpeg.err = weir_jpeg_exit_init(&reader->exit);
    reader->jpeg.err->emit_message = on_message;
    reader->jpeg.client_data = reader;
    if (setjmp(reader->exit.to))
        return jpeg_failure(reader, error);
    return read_header(decoder, reader, error);
}

static weir_status read_rows(weir_decoder *decoder, weir_rows rows, weir_error *error) {
    jpeg_reader *reader = decoder->state;
    WEIR_TRY(weir_samples_start(decoder, &reader->samples, error));
    if (setjmp(reader->exit.to))
        return jpeg_failure(reader, error);
    if (!rows.first)
        jpeg_start_decompress(&reader->jpeg);
    while (reader->jpeg.output_scanline < rows.first + rows.count) {
        /* With chroma subsampling libjpeg makes two rows at once, and copies one if it is given room for less. */
        uint32_t *row = rows.texels + (reader->jpeg.output_scanline - rows.first) * rows.stride;
        uint32_t count = WEIR_MIN(rows.first + rows.count - reader->jpeg.output_scanline, 2);
        jpeg_read_scanlines(&reader->jpeg, (JSAMPROW[]){(JSAMPROW)row, (JSAMPROW)(row + (count - 1) * rows.stride)},
                            count);
    }
    weir_samples_convert_in_place(&reader->samples, rows, decoder->facts.width);
    return WEIR_OK;
}

static void close_image(void *state) {
    jpeg_reader *reader = state;
    weir_samples_close(&reader->samples);
    free(reader->profile);
    jpeg_destroy_decompress(&reader->jpeg);
}

const weir_image_reader weir_jpeg_reader = {recognise, open_image, read_rows, close_image};
