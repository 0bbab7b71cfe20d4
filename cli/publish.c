/* `weir publish`: a pack, the browser's viewer and a page, in a folder that any web server can show. */
#include "image_options.h"

#include <errno.h>
#include <glib.h>
#include <string.h>

static const char PACK_NAME[] = "model.weir", PAGE_NAME[] = "index.html";
/* Only a page that has this is replaced. */
static const char PAGE_MARK[] = "<meta name=\"generator\" content=\"weir publish\">";
static const char *const VIEWER_FILES[] = {"weir-viewer.js", "weir-compact.bin", "weir-full.bin", "NOTICES.txt"};

/* They lie at a fixed place from the program, so an installed tree can be moved. */
static char *viewer_file(const char *name) {
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(program ? program : ".");
    return g_build_filename(folder, WEIR_WEB_FOLDER, name, NULL);
}

static weir_status copy_file(const char *from, const char *to, weir_error *error) {
    g_autoptr(GError) failure = NULL;
    g_autoptr(GMappedFile) file = g_mapped_file_new(from, FALSE, &failure);
    if (!file)
        return weir_error_set(error, WEIR_IO, "%s", failure->message);
    return weir_file_replace(to, g_mapped_file_get_contents(file), g_mapped_file_get_length(file), error);
}

static bool is_same_file(const char *a, const char *b) {
    return weir_file_check_spared(a, b, NULL) != WEIR_OK;
}

/* A page or a pack that is there must be from an earlier publishing, or be the input. */
static weir_status check_folder(const char *page, const char *pack, const char *input, weir_error *error) {
    g_autofree char *text = NULL;
    if (g_file_test(page, G_FILE_TEST_IS_REGULAR) && g_file_get_contents(page, &text, NULL, NULL) &&
        strstr(text, PAGE_MARK))
        return WEIR_OK;
    const char *taken = g_file_test(page, G_FILE_TEST_EXISTS)                                 ? page
                        : g_file_test(pack, G_FILE_TEST_EXISTS) && !is_same_file(input, pack) ? pack
                                                                                              : NULL;
    return taken
               ? weir_error_set(error, WEIR_INVALID,
                                "%s: it was not published by Weir, and would be lost; choose another folder", taken)
               : WEIR_OK;
}

/* The first input's name, without its extension. */
static char *default_title(const char *input) {
    g_autofree char *whole = g_canonicalize_filename(input, NULL);
    char *name = g_path_get_basename(whole), *dot = strrchr(name, '.');
    if (dot && dot != name && !cli_is_folder(input))
        *dot = 0;
    return name;
}

static weir_status read_viewer_file(const char *name, char **text, weir_error *error) {
    g_autoptr(GError) failure = NULL;
    g_autofree char *path = viewer_file(name);
    if (!g_file_get_contents(path, text, NULL, &failure))
        return weir_error_set(error, WEIR_IO, "the viewer is not installed: %s", failure->message);
    return WEIR_OK;
}

/* The script is in the page, which spares two round trips. */
static weir_status make_page(const char *title, bool has_marks, GString *page, weir_error *error) {
    g_autofree char *pattern = NULL, *script = NULL;
    TRY(read_viewer_file(PAGE_NAME, &pattern, error));
    TRY(read_viewer_file(VIEWER_FILES[0], &script, error));
    g_autofree char *valid = g_utf8_make_valid(title, -1), *escaped = g_markup_escape_text(valid, -1);
    g_string_assign(page, pattern);
    g_string_replace(page, "@CODE@", VIEWER_FILES[has_marks ? 2 : 1], 1);
    g_string_replace(page, "@MARKS@", has_marks ? "model.weir" CLI_MARKS : "", 1);
    g_string_replace(page, "@VIEWER@", script, 1);
    g_string_replace(page, "@TITLE@", escaped, 0);
    return WEIR_OK;
}

static weir_status copy_pack(const char *input, const char *output, weir_pack_info *info, weir_error *error) {
    weir_bytes bytes;
    TRY(weir_bytes_open_file(input, NULL, &bytes, error));
    TRY(weir_pack_inspect(&bytes, info, error));
    return is_same_file(input, output) ? WEIR_OK : copy_file(input, output, error);
}

/* Saved work would be uploaded with the folder, so none outlasts a bake that succeeds. */
static weir_status bake_pack(const weir_bake_desc *bake, weir_pack_info *info, weir_error *error) {
    TRY(weir_bake(bake, info, error));
    g_autofree char *work = g_strconcat(bake->output, ".weir-work", NULL);
    remove(work);
    return WEIR_OK;
}

/* The page comes last, so that a folder which has one is whole. */
static weir_status publish(const char *folder, const char *title, const weir_bake_desc *bake, bool is_pack,
                           weir_pack_info *info, weir_error *error) {
    g_autofree char *page_path = g_build_filename(folder, PAGE_NAME, NULL);
    g_autoptr(GString) page = g_string_new(NULL);
    TRY(check_folder(page_path, bake->output, bake->inputs[0], error));
    TRY(make_page(title, false, page, error));
    if (g_mkdir_with_parents(folder, 0777) != 0)
        return weir_error_set(error, WEIR_IO, "%s: cannot make the folder: %s", folder, g_strerror(errno));
    cli_carry carry = {bake->inputs, bake->input_count, bake->output, .replaces = true};
    cli_carry_begin(&carry);
    weir_status status = carry.failure.status;
    if (status != WEIR_OK)
        weir_error_set(error, status, "nothing is published without its notes and marks; mend or move that file");
    else
        status = is_pack ? copy_pack(bake->inputs[0], bake->output, info, error) : bake_pack(bake, info, error);
    cli_carry_end(&carry, status);
    TRY(status);
    /* The page always asks for notes, so that they can be added later. */
    g_autofree char *notes = g_strconcat(bake->output, CLI_NOTES, NULL),
                    *marks = g_strconcat(bake->output, CLI_MARKS, NULL);
    static const char NO_NOTES[] = "{\n  \"notes\": []\n}\n";
    if (!cli_exists(notes))
        TRY(weir_file_replace(notes, NO_NOTES, strlen(NO_NOTES), error));
    if (cli_exists(marks))
        TRY(make_page(title, true, page, error));
    for (size_t i = 0; i < CLI_COUNT(VIEWER_FILES); i++) {
        g_autofree char *from = viewer_file(VIEWER_FILES[i]), *to = g_build_filename(folder, VIEWER_FILES[i], NULL);
        TRY(copy_file(from, to, error));
    }
    return weir_file_replace(page_path, page->str, page->len, error);
}

int cli_publish(int argc, char **argv) {
    weir_bake_desc desc = {.log = cli_log(), .max_ram_is_for_process = true, .quality = WEIR_QUALITY_COMPACT};
    const char *folder = NULL, *title = NULL;
    uint32_t up = 0;
    cli_model_files files = {0};
    cli_images images = {0};
    cli_precision precision = {0};
    const cli_option options[] = {
        {"output", "DIR", "the folder to write; what was published there before is replaced", CLI_TEXT, &folder,
         'o', .required = true},
        {"title", "TEXT", "of the page (default: the input's name)", CLI_TEXT, .value = &title},
        CLI_PRECISION_OPTIONS(precision),
        {"up", "x|y|z", "the up axis (default: the format's)", CLI_CHOICE, .value = &up},
        CLI_MODEL_FILE_OPTIONS(files),
        CLI_IMAGE_OPTIONS(images),
        CLI_THREADS_OPTION(desc.threads)};
    const cli_syntax syntax = {
        "INPUT...",
        "Writes a web page that streams a pack. Copy the folder to any web server, or try it with `weir serve`.\n"
        "One pack is copied as it is. Models, images and folders are baked as compact, with the options after "
        "--title.",
        options, CLI_COUNT(options)};
    cli_arguments arguments;
    if (!cli_parse(argc, argv, &syntax, &arguments))
        return arguments.status;
    if (!cli_images_finish(argv[0], &images))
        return CLI_USAGE;
    const char *input = arguments.operands[0];
    bool is_pack = cli_is_pack(input);
    if (is_pack && (arguments.operand_count > 1 || cli_is_url(input)))
        return cli_misuse(argv[0], "it takes one pack, from a file; `weir merge` joins several");
    if (is_pack && (up || precision.position_bits || precision.texture_psnr != 0))
        return cli_misuse(argv[0], "a pack is published as it is, so that option is for its bake or its merge");
    g_autofree char *pack = g_build_filename(folder, PACK_NAME, NULL), *name = default_title(input);
    desc.output = pack;
    desc.inputs = arguments.operands;
    desc.input_count = arguments.operand_count;
    desc.images = images.options;
    cli_model_files_apply(&files, &desc);
    desc.precision = (weir_precision){precision.position_bits, (float)precision.texture_psnr};
    desc.up = up;
    if (!is_pack)
        desc.progress = cli_progress("baking");
    weir_pack_info info;
    weir_error error;
    weir_status status = publish(folder, title ? title : name, &desc, is_pack, &info, &error);
    int result = cli_end_with_pack(status, pack, &info, &error, arguments.json);
    if (result == CLI_OK && !arguments.json) {
        g_autofree char *quoted = g_shell_quote(folder);
        printf("\nCopy the folder to a web server, or look at it here with: weir serve %s\n", quoted);
    }
    return result;
}
