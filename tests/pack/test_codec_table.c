/* The rules that every row of the table of page codecs must keep, so that a new row that breaks one fails here. */
#include "pack/format.h"
#include "support/test.h"

static bool sizes_overlap(const weir_page_codec_row *a, const weir_page_codec_row *b) {
    for (int form = 0; form < WEIR_FORM_COUNT; form++) {
        uint32_t size = weir_form_describe(form)->page_bytes;
        uint32_t least =
            WEIR_MAX(a->has_form_size ? size : a->least_bytes, b->has_form_size ? size : b->least_bytes);
        uint32_t most = WEIR_MIN(a->has_form_size ? size : a->most_bytes, b->has_form_size ? size : b->most_bytes);
        if ((a->forms & b->forms) >> form & 1 && least <= most)
            return true;
    }
    return false;
}

TEST(a_reader_finds_each_codec_and_has_room_for_its_pages) {
    for (int codec = 0; codec < WEIR_PAGE_CODEC_COUNT; codec++) {
        const weir_page_codec_row *row = weir_page_codec_describe(codec);
        assert_true(row->forms);
        for (int form = 0; form < WEIR_FORM_COUNT; form++) {
            if (!(row->forms >> form & 1))
                continue;
            uint32_t page_bytes = weir_form_describe(weir_decoded_form(form, row->tag))->page_bytes;
            uint32_t room = form == WEIR_FORM_GEOMETRY ? WEIR_GEOMETRY_RAW_BYTES : page_bytes;
            uint32_t least = row->has_form_size ? page_bytes : row->least_bytes;
            uint32_t most = row->has_form_size ? page_bytes : WEIR_MIN(row->most_bytes, room);
            assert_ptr_equal(weir_page_codec_find(form, row->tag, least), row);
            assert_ptr_equal(weir_page_codec_find(form, row->tag, most), row);
            assert_null(weir_page_codec_find(form, row->tag, room + 1));
            assert_true(form == WEIR_FORM_GEOMETRY || row->decode_texture || least == page_bytes ||
                        row->tag == WEIR_TAG_PREDICTED);
        }
    }
}

TEST(no_page_can_be_taken_for_that_of_another_codec) {
    for (int codec = 0; codec < WEIR_PAGE_CODEC_COUNT; codec++) {
        const weir_page_codec_row *row = weir_page_codec_describe(codec);
        assert_true(row->hash_seed < WEIR_SEED_HEADER);
        for (int earlier = 0; earlier < codec; earlier++) {
            const weir_page_codec_row *other = weir_page_codec_describe(earlier);
            bool told_apart_by_size = row->forms & other->forms && row->tag == other->tag;
            assert_true(told_apart_by_size ? !sizes_overlap(row, other) : row->hash_seed != other->hash_seed);
        }
    }
}

TEST(each_form_has_a_plain_codec_of_its_own) {
    for (int form = 0; form < WEIR_FORM_COUNT; form++) {
        const weir_page_codec_row *plain = weir_page_codec_describe(weir_form_describe(form)->plain_codec);
        assert_true(plain->forms >> form & 1);
        assert_true(!plain->decode_texture);
    }
}

TEST(a_tag_is_stored_in_the_top_byte_of_the_raw_size) {
    uint8_t bytes[WEIR_EXTENT_BYTES];
    weir_extent written = {.stored = 100, .raw = 0x012100, .codec_tag = 0x85}, read = {0};
    weir_fields fields = weir_fields_write(bytes, sizeof bytes);
    weir_page_extent_fields(&fields, &written);
    assert_memory_equal(bytes + 12, ((uint8_t[]){0x00, 0x21, 0x01, 0x85}), 4);
    fields = weir_fields_read(bytes, sizeof bytes);
    weir_page_extent_fields(&fields, &read);
    assert_int_equal(read.raw, 0x012100);
    assert_int_equal(read.codec_tag, 0x85);
    assert_null(weir_page_codec_find(WEIR_FORM_RGBA8, read.codec_tag, read.raw));
    assert_non_null(weir_page_codec_find(WEIR_FORM_RGBA8, 0, read.raw));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reader_finds_each_codec_and_has_room_for_its_pages),
        cmocka_unit_test(no_page_can_be_taken_for_that_of_another_codec),
        cmocka_unit_test(each_form_has_a_plain_codec_of_its_own),
        cmocka_unit_test(a_tag_is_stored_in_the_top_byte_of_the_raw_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
