/* Checks the options on images, and turns them into a weir_image_options. */
#include "image_options.h"

#include <string.h>

static bool read_wrap(const char *text, size_t length, weir_wrap *wrap) {
    static const char *const modes[] = {"repeat", "clamp", "mirror"};
    for (*wrap = WEIR_WRAP_REPEAT; *wrap <= WEIR_WRAP_MIRROR; ++*wrap)
        if (strlen(modes[*wrap]) == length && memcmp(text, modes[*wrap], length) == 0)
            return true;
    return false;
}

/* One mode for both axes, or U's and V's with a comma between. */
static bool read_wraps(const char *text, weir_wrap wrap[2]) {
    const char *comma = strchr(text, ',');
    const char *v_text = comma ? comma + 1 : text;
    return read_wrap(text, strcspn(text, ","), &wrap[0]) && read_wrap(v_text, strlen(v_text), &wrap[1]);
}

bool cli_images_finish(const char *command, cli_images *images) {
    enum { NORMAL_Y_UP = 1, NORMAL_Y_DOWN };
    const char *wrap_text = images->wrap_text ? images->wrap_text : "clamp";
    if (!read_wraps(wrap_text, images->wrap)) {
        cli_misuse(command, "--wrap takes repeat, clamp or mirror, or two of them, not \"%s\"", wrap_text);
        return false;
    }
    if (images->cutoff < 0 || images->cutoff > 1) {
        cli_misuse(command, "--cutoff takes a number from 0 to 1");
        return false;
    }
    images->options.meaning = images->meaning;
    images->options.cutoff = (float)images->cutoff;
    images->options.wrap = images->wrap;
    images->options.normal_y_down = images->normal_y == NORMAL_Y_DOWN;
    images->options.range[0] = (float)images->deep.range[0];
    images->options.range[1] = (float)images->deep.range[1];
    images->options.exposure = (float)images->deep.exposure;
    return cli_range_check(command, &images->deep);
}
