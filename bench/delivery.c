/* Delivery: streaming over a simulated link, and the picture from each prefix.
 * Usage: bench_delivery [PLOT.svg] */
#include "bench.h"
#include "delivery/link.h"
#include "delivery/sample.h"

#include <math.h>
#include <weir/headless.h>

enum { WIDTH = 640, HEIGHT = 360 };

static const char *bake_corpus(const char *name, weir_quality quality) {
    char path[1024];
    corpus_path(path, name);
    return bake(path, &(weir_bake_desc){.quality = quality});
}

static void time_link(const char *name, blob pack) {
    link_result result;
    weir_error error;
    assert_ok(link_stream(pack.bytes, pack.size, 512, &result, &error));
    printf("%-32s first picture %.3f s, loaded %.2f s, link busy %.1f%%, %.1f%% of %" PRIu64 " bytes used, %" PRIu64
           " requests\n",
           name, result.first_picture_seconds, result.loaded_seconds, 100 * result.busy,
           100.0 * (double)result.used_bytes / (double)result.received_bytes, result.received_bytes,
           result.requests);
}

/* The settled picture from the pack's first `size` bytes. */
static picture draw_prefix(weir_headless *headless, const weir_view *view, blob pack, size_t size) {
    weir_stream *stream = weir_headless_stream(headless);
    weir_bytes bytes;
    weir_pack handle;
    weir_instance instance;
    weir_error error;
    assert_ok(weir_bytes_open_memory(pack.bytes, size, NULL, &bytes, &error));
    assert_ok(weir_stream_open(stream, &bytes, &handle, &error));
    assert_ok(
        weir_instance_create(stream, &(weir_instance_desc){.asset = weir_pack_scene(handle)}, &instance, &error));
    for (weir_stream_stats stats = {0}; stats.state == WEIR_STREAM_LOADING; weir_stream_get_stats(stream, &stats)) {
        weir_stream_wait(stream);
        assert_ok(weir_headless_frame(headless, view, &(weir_lighting){.up = {0, 1, 0}}, NULL, &error));
        assert_ok(weir_headless_finish(headless, &error));
    }
    picture image = picture_create(WIDTH, HEIGHT);
    assert_ok(weir_headless_read(headless, image.rgba, &error));
    weir_stream_close(stream, handle);
    return image;
}

/* The plot spans 16 KiB to 16 MiB and 10 to 60 dB. */
static double plot_x(double bytes) {
    return 60 + 56 * (log2(bytes) - 14);
}

static double plot_y(double decibels) {
    return 320 - 6 * (fmin(decibels, 60) - 10);
}

static void plot_axes(FILE *svg) {
    fputs("<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 650 370' font-family='sans-serif' font-size='12'>\n"
          "<rect width='650' height='370' fill='white'/>\n"
          "<text x='340' y='360' text-anchor='middle'>bytes received</text>\n",
          svg);
    for (int power = 14; power <= 24; power += 2)
        fprintf(
            svg,
            "<path d='M%.0f 20V320' stroke='#ddd'/><text x='%.0f' y='338' text-anchor='middle'>%d %ciB</text>\n",
            plot_x(exp2(power)), plot_x(exp2(power)), 1 << power % 10, power < 20 ? 'K' : 'M');
    for (int decibels = 10; decibels <= 60; decibels += 10)
        fprintf(svg,
                "<path d='M60 %.0fH620' stroke='#ddd'/><text x='54' y='%.0f' text-anchor='end'>%s%d dB</text>\n",
                plot_y(decibels), plot_y(decibels) + 4, decibels == 60 ? "≥" : "", decibels);
}

/* PSNR against bytes received, for a default and a compact pack of one model. Both are compared with the whole of
 * the default one. */
static void plot(const char *path, const char *const packs[2]) {
    static const char *const names[] = {"default", "compact"};
    static const char *const colours[] = {"#1f5fbf", "#d9730d"};
    weir_headless *headless;
    weir_error error;
    assert_ok(
        weir_headless_create(&(weir_headless_desc){.width = WIDTH,
                                                   .height = HEIGHT,
                                                   .budget_bytes = 128 << 20,
                                                   .stream = {.feedback_period = 1, .upload_bytes = 64 << 20}},
                             &headless, &error));
    weir_pack_info info = inspect(packs[0]);
    weir_view view = weir_view_framing(&info, WIDTH, HEIGHT);
    picture complete = draw_prefix(headless, &view, read_file(packs[0]), info.bytes);
    FILE *svg = fopen(path, "w");
    assert_non_null(svg);
    plot_axes(svg);
    for (int i = 0; i < 2; i++) {
        blob pack = read_file(packs[i]);
        fprintf(
            svg,
            "<text x='76' y='%d' fill='%s'>%s</text>\n<polyline fill='none' stroke-width='2' stroke='%s' points='",
            42 + 18 * i, colours[i], names[i], colours[i]);
        for (size_t size = inspect(packs[i]).first_picture_bytes;; size = WEIR_MIN(size * 3 / 2, pack.size)) {
            double decibels = psnr(draw_prefix(headless, &view, pack, size), complete);
            printf("%s, %zu bytes: %.1f dB\n", names[i], size, decibels);
            fprintf(svg, "%.1f,%.1f ", plot_x((double)size), plot_y(decibels));
            if (size >= pack.size)
                break;
        }
        fputs("'/>\n", svg);
    }
    fputs("</svg>\n", svg);
    assert_int_equal(fclose(svg), 0);
    weir_headless_destroy(headless);
}

int main(int argc, char **argv) {
    const char *car = "models/car_concept/car_concept.glb";
    const char *packs[] = {bake_corpus(car, WEIR_QUALITY_DEFAULT), bake_corpus(car, WEIR_QUALITY_COMPACT)};
    time_link("car_concept", read_file(packs[0]));
    time_link("car_concept, compact", read_file(packs[1]));
    time_link("littlest_tokyo",
              read_file(bake_corpus("models/littlest_tokyo/littlest_tokyo_draco.glb", WEIR_QUALITY_DEFAULT)));
    if (argc > 1)
        plot(argv[1], packs);
    return 0;
}
