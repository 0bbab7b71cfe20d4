/* weir-demo-strip OUTPUT (PICTURE TITLE CAPTION)...: sets pictures side by side on a sky, with words under each. */
#include <stdio.h>
#include <vips/vips.h>

enum { GAP = 6, FOOT = 84, MARGIN = 22 };

static const double SKY_TOP[] = {92, 142, 200}, SKY_BOTTOM[] = {240, 226, 208}, PAPER[] = {24, 29, 40};

/* The images that these functions make belong to `owner`. They return NULL on failure. */
static VipsImage *on_sky(VipsObject *owner, const char *path) {
    VipsImage **t = (VipsImage **)vips_object_local_array(owner, 7);
    if (vips_pngload(path, &t[0], NULL))
        return NULL;
    int width = t[0]->Xsize, height = t[0]->Ysize;
    double slope[3];
    for (int band = 0; band < 3; band++)
        slope[band] = (SKY_BOTTOM[band] - SKY_TOP[band]) / height;
    if (vips_xyz(&t[1], width, height, NULL) || vips_extract_band(t[1], &t[2], 1, NULL) ||
        vips_linear(t[2], &t[3], slope, SKY_TOP, 3, "uchar", TRUE, NULL) ||
        vips_copy(t[3], &t[4], "interpretation", VIPS_INTERPRETATION_sRGB, NULL) ||
        vips_composite2(t[4], t[0], &t[5], VIPS_BLEND_MODE_OVER, NULL) ||
        vips_extract_band(t[5], &t[6], 0, "n", 3, NULL))
        return NULL;
    return t[6];
}

static VipsImage *caption(VipsObject *owner, int width, const char *title, const char *words) {
    VipsImage **t = (VipsImage **)vips_object_local_array(owner, 3);
    char *markup = g_markup_printf_escaped("<b>%s</b>\n<span alpha='75%%'>%s</span>", title, words);
    double ink[3];
    for (int band = 0; band < 3; band++)
        ink[band] = 1 - PAPER[band] / 255;
    int failed = vips_text(&t[0], markup, "font", "DejaVu Sans 22", NULL) ||
                 vips_embed(t[0], &t[1], MARGIN, (FOOT - t[0]->Ysize) / 2, width, FOOT, NULL) ||
                 vips_linear(t[1], &t[2], ink, PAPER, 3, "uchar", TRUE, NULL);
    g_free(markup);
    return failed ? NULL : t[2];
}

static int write_strip(VipsObject *owner, const char *output, char **words, int count) {
    VipsImage **panels = (VipsImage **)vips_object_local_array(owner, count + 1);
    for (int i = 0; i < count; i++, words += 3) {
        VipsImage *picture = on_sky(owner, words[0]);
        VipsImage *foot = picture ? caption(owner, picture->Xsize, words[1], words[2]) : NULL;
        if (!foot || vips_join(picture, foot, &panels[i], VIPS_DIRECTION_VERTICAL, NULL))
            return -1;
    }
    VipsArrayDouble *paper = vips_array_double_new(PAPER, 3);
    int failed = vips_arrayjoin(panels, &panels[count], count, "shim", GAP, "background", paper, NULL);
    vips_area_unref(VIPS_AREA(paper));
    return failed || vips_image_write_to_file(panels[count], output, NULL);
}

int main(int argc, char **argv) {
    if (argc < 5 || (argc - 2) % 3) {
        fputs("usage: weir-demo-strip OUTPUT (PICTURE.png TITLE CAPTION)...\n", stderr);
        return 2;
    }
    if (VIPS_INIT(argv[0]))
        vips_error_exit(NULL);
    VipsImage *owner = vips_image_new();
    if (write_strip(VIPS_OBJECT(owner), argv[1], argv + 2, (argc - 2) / 3))
        vips_error_exit(NULL);
    g_object_unref(owner);
    return 0;
}
