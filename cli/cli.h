/* What the commands of the `weir` program share. */
#ifndef WEIR_CLI_H
#define WEIR_CLI_H

#include <stdio.h>
#include <weir/bake.h>
#include <weir/weir.h>

/* Exit statuses. */
enum { CLI_OK, CLI_FAILED, CLI_USAGE };

enum { CLI_PATH_MAX = 4096, CLI_LIST_ITEMS = 64 };

#define CLI_COUNT(array) (sizeof(array) / sizeof((array)[0]))

#define TRY(call)                                                                                                  \
    do {                                                                                                           \
        weir_status tried = (call);                                                                                \
        if (tried != WEIR_OK)                                                                                      \
            return tried;                                                                                          \
    } while (0)

/* The commands. Each takes its name as argv[0], and returns the exit status. */
int cli_bake(int argc, char **argv);
int cli_extract(int argc, char **argv);
int cli_convert(int argc, char **argv);
int cli_outline(int argc, char **argv);
int cli_merge(int argc, char **argv);
int cli_info(int argc, char **argv);
int cli_verify(int argc, char **argv);
int cli_render(int argc, char **argv);
int cli_view(int argc, char **argv);
int cli_publish(int argc, char **argv);
int cli_serve(int argc, char **argv);

/* options.c */

typedef struct cli_list {
    const char *items[CLI_LIST_ITEMS];
    size_t count;
} cli_list;

/* What an option's value is parsed into. */
typedef enum cli_kind {
    CLI_FLAG,   /* bool */
    CLI_TEXT,   /* const char * */
    CLI_LIST,   /* cli_list; may be repeated */
    CLI_WHOLE,  /* uint32_t, from 1 */
    CLI_INDEX,  /* uint32_t, from 0 */
    CLI_BYTES,  /* uint64_t, from 1, with K, M or G */
    CLI_CHOICE, /* uint32_t: the number, from 1, of one of the words in `argument`, which | separates */
    CLI_SIZE,   /* uint32_t[2], as WxH */
    CLI_NUMBERS /* double[]: as many as `argument` has, which commas separate */
} cli_kind;

typedef struct cli_option { /* NOLINT(clang-analyzer-optin.performance.Padding): in the order of its tables */
    const char *name;       /* without its dashes */
    const char *argument;   /* as the help shows it; NULL for a flag */
    const char *help;
    cli_kind kind;
    void *value; /* where the result goes; untouched unless the option is given */
    char letter; /* of the short form, if there is one */
    bool required;
    uint32_t max; /* of a whole number, or of each side of a size; default INT32_MAX */
} cli_option;

#define CLI_THREADS_OPTION(threads)                                                                                \
    { "threads", "N", "default: one a core", CLI_WHOLE, .value = &(threads), .max = WEIR_MAX_THREADS }

/* The options that become a weir_precision. */
typedef struct cli_precision {
    uint32_t position_bits;
    double texture_psnr;
} cli_precision;

/* clang-format off */
#define CLI_PRECISION_OPTIONS(given) \
    {"position-bits", "N", "across each mesh, from 8 to 26 (default: by its detail; 15 or more if compact)", CLI_WHOLE, \
     .value = &(given).position_bits}, \
    {"texture-psnr", "DB", "that compact textures reach, from 25 to 55 (default: 40)", CLI_NUMBERS, \
     .value = &(given).texture_psnr}
/* clang-format on */

/* The options on the files that models name, which every command that reads a model takes. */
typedef struct cli_model_files {
    cli_list folders;
    bool skip_missing_images;
    const char *name_encoding;
} cli_model_files;

/* clang-format off */
#define CLI_MODEL_FILE_OPTIONS(files) \
    {"allow-folder", "DIR", "let models use files in DIR as well as in their own folder", CLI_LIST, \
     .value = &(files).folders}, \
    {"skip-missing-images", NULL, "go on without the maps whose images cannot be found", CLI_FLAG, \
     .value = &(files).skip_missing_images}, \
    {"name-encoding", "NAME", "of names that are not UTF-8, such as windows-1252, shift_jis or gbk", CLI_TEXT, \
     .value = &(files).name_encoding}
/* clang-format on */

static inline void cli_model_files_apply(const cli_model_files *files, weir_bake_desc *desc) {
    desc->folders = files->folders.items;
    desc->folder_count = files->folders.count;
    desc->skip_missing_images = files->skip_missing_images;
    desc->name_encoding = files->name_encoding;
}

typedef struct cli_syntax {
    const char *operands; /* such as "PACK", or "INPUT..." for one or more */
    const char *about;
    const cli_option *options;
    size_t option_count;
} cli_syntax;

typedef struct cli_arguments {
    const char *const *operands;
    size_t operand_count;
    bool json;
    int status; /* to exit with, when parsing returns false */
} cli_arguments;

/* Every command also takes --json and --help. False after help, or after a message on bad usage. */
bool cli_parse(int argc, char **argv, const cli_syntax *syntax, cli_arguments *arguments);

/* Reads as many numbers as `pattern` has words, both with the same commas or slashes between them. */
bool cli_read_numbers(const char *text, const char *pattern, double *values);

/* `extension` includes its dot, and case is ignored. */
bool cli_has_extension(const char *path, const char *extension);

/* Refuses an output for a pack whose name says that it is a model or an image. Returns the exit status so far. */
int cli_check_pack_name(const char *command, const char *output, const char *const *inputs, size_t input_count);

/* Prints the sentence and a pointer to the command's help. Returns CLI_USAGE. */
int cli_misuse(const char *command, const char *format, ...) WEIR_PRINTF(2, 3);

/* terminal.c. Messages and progress on standard error, and the signals that cancel. */

/* Prints the error's sentence. Returns CLI_FAILED. */
int cli_fail(const weir_error *error);

/* Prints warnings on standard error. */
weir_log cli_log(void);

/* For Ctrl-C, a closed terminal and a request to end. A second such signal ends the program at once. */
void cli_catch_signals(void (*handler)(int));

/* A bar on standard error, if that is a terminal. Ctrl-C cancels the call that it is given to. */
weir_progress cli_progress(const char *label);
void cli_progress_end(void);

/* report.c. Results on standard output: the members of one JSON object, or lines for people. */

typedef struct cli_report {
    bool json;
    bool started; /* a result has been printed */
    int indent;   /* of the lines for people */
} cli_report;

void cli_report_count(cli_report *report, const char *key, uint64_t value);
void cli_report_bytes(cli_report *report, const char *key, uint64_t value);
/* One number, or an array. */
void cli_report_numbers(cli_report *report, const char *key, const double *values, size_t count);
/* One that starts with NAN is null. */
void cli_report_points(cli_report *report, const char *key, const double points[][3], size_t count);
/* NULL is JSON's null. */
void cli_report_text(cli_report *report, const char *key, const char *text);
/* Returns the exit status, which is CLI_FAILED if the output could not be written. */
int cli_report_end(cli_report *report);

/* Reports a pack with its assets, of which people are shown only the first few unless `all`. Closes `bytes`, and
 * returns the exit status. */
int cli_report_pack(const weir_bytes *bytes, bool json, bool all);

/* Ends a command that wrote the pack at `path`, or failed to. Its JSON is that of `weir info`. Returns the exit
 * status. */
int cli_end_with_pack(weir_status status, const char *path, const weir_pack_info *info, const weir_error *error,
                      bool json);

/* buffer.c. An output that is made in memory, and then replaces its file atomically. */

typedef struct cli_buffer {
    FILE *file;
    char *bytes;
    size_t size;
} cli_buffer;

weir_status cli_buffer_open(cli_buffer *buffer, weir_error *error);
/* The `write` of a weir_sink. Running out of memory is reported by cli_buffer_save. */
weir_status cli_buffer_write(void *buffer, const void *bytes, size_t size, weir_error *error);
/* Frees it, after writing it to `path` if `status` is good. Returns the first failure. */
weir_status cli_buffer_save(cli_buffer *buffer, weir_status status, const char *path, weir_error *error);
/* The same, but adds it to another buffer, unless that is NULL. */
weir_status cli_buffer_append(cli_buffer *buffer, weir_status status, cli_buffer *to, weir_error *error);

/* depfile.c. The files that a bake reads, for a build system. Without a `path`, these calls do nothing. */

typedef struct cli_depfile {
    const char *path;
    const char *target; /* the pack */
    cli_buffer rule;
    cli_buffer empty_rules; /* one for each prerequisite */
    bool has_folder;
} cli_depfile;

/* Sets the bake's `files_read` and `lookups` hooks. */
weir_status cli_depfile_start(cli_depfile *depfile, weir_bake_desc *bake, weir_error *error);
/* Takes the bake's status, writes the file if that is good, and returns the first failure. */
weir_status cli_depfile_end(cli_depfile *depfile, weir_status status, weir_error *error);

/* module.c. Libraries that are slow to load are in modules, which are loaded on demand. */

typedef void (*cli_function)(void);

/* `module` is "baker", "repacker", "viewer", "server" or "http". NULL, with a sentence, when it is absent. */
cli_function cli_module_function(const char *module, const char *name, weir_error *error);

/* http.c, the "http" module. `fresh` bypasses the cache on disk. */

weir_status cli_http_open(const char *url, bool fresh, weir_bytes *bytes, weir_error *error);

/* bake_manifest.c. What a cached pack was made from, in a file beside it. */

typedef struct cli_manifest {
    char path[CLI_PATH_MAX];
    const char *output; /* the command's, which none of the files may be; optional */
    uint64_t settings;  /* a hash of the options, and of the inputs that a folder has */
} cli_manifest;

/* Whether the bake would give the pack that is there. */
bool cli_manifest_is_current(const cli_manifest *manifest);
/* Prints the notices of the bake that made it. */
void cli_manifest_repeat_notices(const cli_manifest *manifest);
/* Bakes, and writes the manifest. */
weir_status cli_manifest_bake(const cli_manifest *manifest, weir_bake_desc desc, weir_error *error);

/* bake_cache.c */

/* Opens the pack of a model, image or folder in the user's cache, and bakes it first if it is missing or stale.
 * Refuses if the optional `output` is one of the files that it is made from. */
weir_status cli_open_cached(const char *input, const cli_model_files *model_files, const char *output,
                            weir_bytes *bytes, weir_error *error);

/* sidecars.c. The files of notes and of marks, whose names are their pack's with these added. */

#define CLI_NOTES ".notes.json"
#define CLI_MARKS ".marks"

void cli_sidecar_path(const char *input, const char *suffix, char path[CLI_PATH_MAX]);
bool cli_exists(const char *path);

/* Gives a pack the notes and marks of the inputs that it is made from. */
typedef struct cli_carry {
    const char *const *inputs;
    size_t input_count;
    const char *output;
    bool replaces;      /* the output's own, where the inputs have any; otherwise it adds to those */
    weir_error failure; /* which has been warned of */
} cli_carry;

/* Call them round the work that writes the pack. If that fails, nothing changes. */
void cli_carry_begin(cli_carry *carry);
void cli_carry_end(const cli_carry *carry, weir_status status);

/* open_pack.c */

bool cli_is_url(const char *name);
bool cli_is_folder(const char *path);
bool cli_is_pack(const char *input);

/* `name` is a path or a URL. The second asks the server itself, past any cache. */
weir_status cli_open_pack(const char *name, weir_bytes *bytes, weir_error *error);
weir_status cli_open_fresh_pack(const char *name, weir_bytes *bytes, weir_error *error);

/* Opens the pack that shows `input`: itself, or else its cached bake. The optional `output` may not be an input. */
weir_status cli_open_shown(const char *input, const cli_model_files *model_files, const char *output,
                           weir_bytes *bytes, weir_error *error);

/* How deep images are shown, as the options give it. */
typedef struct cli_range {
    double range[2], exposure;
} cli_range;

/* clang-format off */
#define CLI_RANGE_OPTIONS(given) \
    {"range", "LOW,HIGH", "the values of a deep image that show as black and white (default: by its kind)", \
     CLI_NUMBERS, .value = (given).range}, \
    {"exposure", "STOPS", "show a deep image brighter, or below 0 darker", CLI_NUMBERS, .value = &(given).exposure}
/* clang-format on */

/* False after a message on bad usage. */
bool cli_range_check(const char *command, const cli_range *given);

#endif
