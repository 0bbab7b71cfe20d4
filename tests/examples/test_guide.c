/* The code in the guides must be quoted from files that are built, so that it cannot go stale. */
#include "support/files.h"

#include <ctype.h>

static char *without_space(const char *start, const char *end) {
    char *kept = keep((size_t)(end - start) + 1, 1);
    char *to = kept;
    for (; start < end; start++)
        if (!isspace((unsigned char)*start))
            *to++ = *start;
    return kept;
}

/* A code block opens with its language and the file that it quotes, as in "```c examples/terrain.c". Shell blocks
 * quote nothing. White space is ignored. */
static void check_quotations(const char *page) {
    const char *at = (const char *)read_file(text("%s/docs/%s", WEIR_SOURCE_DIR, page)).bytes;
    int quoted = 0;
    while ((at = strstr(at, "\n```")) != NULL) {
        const char *start = strchr(at + 1, '\n');
        const char *end = strstr(start, "\n```");
        char path[128];
        assert_non_null(end);
        if (strncmp(at, "\n```sh\n", 7) != 0) {
            assert_int_equal(sscanf(at, "\n```%*[a-z]%*[ ]%127[^\n]", path), 1);
            blob file = read_file(text("%s/%s", WEIR_SOURCE_DIR, path));
            const char *code = (const char *)file.bytes;
            if (!strstr(without_space(code, code + file.size), without_space(start, end)))
                fail_msg("%s quotes what %s lacks:%.*s", page, path, (int)(end - start), start);
            quoted++;
        }
        at = end + 1;
    }
    assert_true(quoted > 0);
}

TEST(the_guides_quote_code_that_is_built) {
    check_quotations("integration.md");
    check_quotations("installing.md");
    check_quotations("opengl.md");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_guides_quote_code_that_is_built)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
