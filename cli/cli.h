/* What the commands of the `weir` program share. */
#ifndef WEIR_CLI_H
#define WEIR_CLI_H

#include <stdio.h>
#include <weir/weir.h>

enum { CLI_OK, CLI_FAILED, CLI_USAGE, CLI_PATH_MAX = 4096 };

#define CLI_COUNT(array) (sizeof(array) / sizeof((array)[0]))

#define TRY(call)                                                                                                  \
    do {                                                                                                           \
        weir_status tried = (call);                                                                                \
        if (tried != WEIR_OK)                                                                                      \
            return tried;                                                                                          \
    } while (0)

/* Each takes its own name as argv[0], and returns the exit status. */
int cli_bake(int argc, char **argv);
int cli_extract(int argc, char **argv);
int cli_convert(int argc, char **argv);
int cli_outline(int argc, char **argv);
int cli_merge(int argc, char **argv);
int cli_info(int argc, char **argv);
int cli_verify(int argc, char **argv);
int cli_render(int argc, char **argv);
int cli_view(int argc, char **argv);

/* options.c */

typedef struct cli_list {
    const char *items[64];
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
    const char *name, *argument, *help;
    cli_kind kind;
    void *value;
    char letter;
    bool required;
} cli_option;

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

/* Prints the sentence and a pointer to the command's help. Returns CLI_USAGE. */
int cli_misuse(const char *command, const char *format, ...) WEIR_PRINTF(2, 3);

/* report.c */

/* Prints the error's sentence. Returns CLI_FAILED. */
int cli_fail(const weir_error *error);

/* Prints warnings on standard error. */
weir_log cli_log(void);

/* A bar on standard error, if that is a terminal. Ctrl-C cancels the call that it is given to. */
weir_progress cli_progress(const char *label);
void cli_progress_end(void);

/* Results, on standard output: the members of one JSON object, or lines for people. */
typedef struct cli_report {
    bool json, started;
} cli_report;

void cli_report_count(cli_report *report, const char *key, uint64_t value);
void cli_report_bytes(cli_report *report, const char *key, uint64_t value);
void cli_report_numbers(cli_report *report, const char *key, const double *values,
                        size_t count);                                       /* one, or an array */
void cli_report_text(cli_report *report, const char *key, const char *text); /* NULL is null */
/* Returns the exit status, which is CLI_FAILED if the output could not be written. */
int cli_report_end(cli_report *report);

void cli_report_pack(cli_report *report, const weir_pack_info *info);

/* Ends a command that reports a pack, or its failure. Returns the exit status. */
int cli_end_with_pack(weir_status status, const weir_pack_info *info, const weir_error *error, bool json);

/* depfile.c. Without a path, both do nothing. The second takes the bake's status, and writes if that is good. */

typedef struct cli_depfile {
    const char *path;
    FILE *rule;
    char *text;
    size_t size;
} cli_depfile;

weir_status cli_depfile_start(cli_depfile *own, const char *target, weir_log *files_read, weir_error *error);
weir_status cli_depfile_end(cli_depfile *own, weir_status status, weir_error *error);

/* png.c */

weir_status cli_write_png(const char *path, const uint8_t *rgba, uint32_t width, uint32_t height,
                          weir_error *error);

/* module.c. The baker's libraries and libcurl are slow to load, so they are in modules that are loaded on demand.
 */

typedef void (*cli_function)(void);

/* NULL, with a sentence, when the module is absent. */
cli_function cli_baker_function(const char *name, weir_error *error);
cli_function cli_viewer_function(const char *name, weir_error *error);
cli_function cli_http_function(const char *name, weir_error *error);

/* http.c */

weir_status cli_http_open(const char *url, bool fresh, weir_bytes *bytes, weir_error *error);

/* source.c */

/* `name` is a path or a URL. The second asks the server itself, past any cache. */
weir_status cli_open_pack(const char *name, weir_bytes *bytes, weir_error *error);
weir_status cli_open_fresh_pack(const char *name, weir_bytes *bytes, weir_error *error);

/* The pack that shows `input`: itself, or a model's or image's bake in the user's cache, made now if it is stale.
 */
weir_status cli_find_pack(const char *input, const cli_list *folders, char pack[CLI_PATH_MAX], weir_error *error);

/* Refuses an output that is the input. */
weir_status cli_check_output(const char *input, const char *output, weir_error *error);

#endif
