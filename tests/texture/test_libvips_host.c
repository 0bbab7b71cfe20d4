/* A program that uses libvips itself, and bakes images that Weir reads through libvips. */
#include "support/model.h"

#include <vips/vips.h>

/* Bakes a PNG that libvips warns about and then fails on, and returns the sentence. */
static const char *bake_damaged_png(void) {
    blob clean = read_file(write_png(scratch("whole.png"), picture_generate(200, 150, 1)));
    return text("%s",
                bake_refusal(write_file(scratch("cut.png"), clean.bytes, clean.size / 2), NULL, WEIR_DAMAGED));
}

static void count_warning(const char *domain, GLogLevelFlags level, const char *message, void *count) {
    (void)domain;
    (void)level;
    (void)message;
    g_atomic_int_inc((int *)count);
}

/* GLib calls the handler that was set last, so this must be the first test to bake: one that the baker set earlier
 * would be hidden by the host's. */
TEST(the_host_s_log_handler_survives_a_bake) {
    static int warnings;
    g_log_set_handler("VIPS", G_LOG_LEVEL_WARNING, count_warning, &warnings);
    bake_damaged_png();
    int during_bake = g_atomic_int_get(&warnings);
    assert_true(during_bake > 0);
    g_log("VIPS", G_LOG_LEVEL_WARNING, "the host's warning");
    assert_int_equal(g_atomic_int_get(&warnings), during_bake + 1);
}

TEST(the_host_s_settings_survive_a_bake) {
    vips_cache_set_max(37);
    vips_cache_set_max_mem(12 << 20);
    vips_cache_set_max_files(23);
    vips_concurrency_set(3);
    bake_damaged_png();
    assert_int_equal(vips_cache_get_max(), 37);
    assert_int_equal(vips_cache_get_max_mem(), 12 << 20);
    assert_int_equal(vips_cache_get_max_files(), 23);
    assert_int_equal(vips_concurrency_get(), 3);
}

TEST(the_host_s_errors_survive_a_bake_and_stay_out_of_its_sentences) {
    const char *alone = bake_damaged_png();
    assert_string_equal(vips_error_buffer(), "");
    vips_error("host", "first");
    vips_error("host", "second");
    assert_string_equal(bake_damaged_png(), alone);
    assert_string_equal(vips_error_buffer(), "host: first\nhost: second\n");
    vips_error_clear();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_host_s_log_handler_survives_a_bake),
        cmocka_unit_test(the_host_s_settings_survive_a_bake),
        cmocka_unit_test(the_host_s_errors_survive_a_bake_and_stay_out_of_its_sentences),
    };
    return VIPS_INIT("test") || cmocka_run_group_tests(tests, NULL, NULL);
}
