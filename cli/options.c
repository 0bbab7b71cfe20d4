/* Parses a command's arguments with getopt_long, and prints its help, both from its table of options. */
#include "cli.h"

#include <assert.h>
#include <ctype.h>
#include <getopt.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_OPTIONS = 48, MAX_TEBIBYTES = 1024 };
/* getopt_long returns an option's letter, or for one without a letter this plus its index. */
enum { FIRST_LONG_CODE = 256 };

/* A command's options, with those that every command takes. */
typedef struct option_table {
    cli_option options[MAX_OPTIONS];
    bool given[MAX_OPTIONS];
    size_t count;
    bool help;
} option_table;

int cli_check_pack_name(const char *command, const char *output, const char *const *inputs, size_t input_count) {
    static const char *const others[] = {".gltf", ".glb",  ".obj", ".ply", ".stl", ".fbx", ".dae",  ".3ds",
                                         ".3mf",  ".usdz", ".nxs", ".nxz", ".png", ".jpg", ".jpeg", ".tif",
                                         ".tiff", ".webp", ".exr", ".hdr", ".tga", ".bmp", ".dds",  ".ktx2"};
    for (size_t i = 0; i < CLI_COUNT(others); i++) {
        if (!cli_has_extension(output, others[i]))
            continue;
        weir_error error;
        for (size_t input = 0; input < input_count; input++)
            if (weir_file_check_spared(inputs[input], output, &error) != WEIR_OK)
                return cli_fail(&error);
        return cli_misuse(command,
                          "the output is a pack, so it cannot end in %s; name it NAME.weir, and `weir extract` "
                          "gives glTF and images back",
                          others[i]);
    }
    return CLI_OK;
}

int cli_misuse(const char *command, const char *format, ...) {
    char text[400];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    weir_error error;
    if (command)
        weir_error_set(&error, WEIR_INVALID, "%s; see `weir %s --help`", text, command);
    else
        weir_error_set(&error, WEIR_INVALID, "%s; see `weir --help`", text);
    cli_fail(&error);
    return CLI_USAGE;
}

bool cli_has_extension(const char *path, const char *extension) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

/* Reads a number, and returns what follows it; NULL if there is none. */
static const char *read_number(const char *text, double *value) {
    char *end;
    *value = strtod(text, &end);
    return end != text && isfinite(*value) ? end : NULL;
}

static uint32_t option_min(const cli_option *option) {
    return option->kind == CLI_INDEX ? 0 : 1;
}

static uint32_t option_max(const cli_option *option) {
    return option->max ? option->max : INT32_MAX;
}

/* `terminator` is the character that must follow it. */
static bool read_whole(const cli_option *option, const char *text, char terminator, uint32_t *value) {
    char *end;
    unsigned long long number = strtoull(text, &end, 10);
    *value = (uint32_t)number;
    bool starts_with_digit = *text >= '0' && *text <= '9';
    return starts_with_digit && *end == terminator && number >= option_min(option) && number <= option_max(option);
}

/* A number, and then optionally K, M, G or T, and optionally "B" or "iB". */
static bool read_bytes(const char *text, uint64_t *bytes) {
    static const char prefixes[] = "KMGT";
    double value;
    const char *unit = read_number(text, &value);
    if (!unit)
        return false;
    const char *prefix = *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;
    if (prefix) {
        value = ldexp(value, 10 * (int)(prefix - prefixes + 1));
        unit++;
    }
    if (*unit && strcasecmp(unit, "B") != 0 && strcasecmp(unit, "iB") != 0)
        return false;
    if (value < 1 || value > ldexp(MAX_TEBIBYTES, 40))
        return false;
    *bytes = (uint64_t)value;
    return true;
}

static bool read_choice(const char *text, const char *choices, uint32_t *value) {
    for (*value = 1;; ++*value) {
        size_t length = strcspn(choices, "|");
        if (length == strlen(text) && memcmp(choices, text, length) == 0)
            return true;
        if (!choices[length])
            return false;
        choices += length + 1;
    }
}

bool cli_read_numbers(const char *text, const char *pattern, double *values) {
    for (;; values++, text++, pattern++) {
        text = read_number(text, values);
        pattern += strcspn(pattern, ",/");
        /* Both must go on with the same mark, or both end. */
        if (!text || *text != *pattern)
            return false;
        if (!*text)
            return true;
    }
}

static bool append_item(cli_list *list, const char *text) {
    if (list->count == CLI_COUNT(list->items))
        return false;
    list->items[list->count++] = text;
    return true;
}

static bool read_value(const cli_option *option, const char *text) {
    switch (option->kind) {
    case CLI_FLAG:
        *(bool *)option->value = true;
        return true;
    case CLI_TEXT:
        *(const char **)option->value = text;
        return *text != 0;
    case CLI_LIST:
        return append_item(option->value, text);
    case CLI_WHOLE:
    case CLI_INDEX:
        return read_whole(option, text, 0, option->value);
    case CLI_BYTES:
        return read_bytes(text, option->value);
    case CLI_CHOICE:
        return read_choice(text, option->argument, option->value);
    case CLI_SIZE:
        return read_whole(option, text, 'x', option->value) &&
               read_whole(option, strchr(text, 'x') + 1, 0, (uint32_t *)option->value + 1);
    case CLI_NUMBERS:
        return cli_read_numbers(text, option->argument, option->value);
    }
    return false;
}

static int refuse_value(const char *command, const cli_option *option, const char *text) {
    char range[48] = "";
    if (option->kind == CLI_LIST)
        return cli_misuse(command, "--%s may be given up to %d times", option->name, CLI_LIST_ITEMS);
    if (option->kind == CLI_WHOLE || option->kind == CLI_INDEX || option->kind == CLI_SIZE)
        snprintf(range, sizeof range, " from %u to %u", option_min(option), option_max(option));
    else if (option->kind == CLI_BYTES)
        snprintf(range, sizeof range, " such as 64M, up to %dT", MAX_TEBIBYTES);
    return cli_misuse(command, "--%s takes %s%s, not \"%s\"", option->name, option->argument, range, text);
}

static void print_option(const cli_option *option) {
    enum { HELP_COLUMN = 26 };
    int column = printf("  ");
    if (option->letter)
        column += printf("-%c, ", option->letter);
    column += printf("--%s %s", option->name, option->argument ? option->argument : "");
    if (column >= HELP_COLUMN) {
        putchar('\n');
        column = 0;
    }
    printf("%*s%s\n", HELP_COLUMN - column, "", option->help);
}

static void print_help(const char *command, const cli_syntax *syntax, const option_table *table) {
    printf("Usage: weir %s %s", command, syntax->operands);
    for (size_t i = 0; i < table->count; i++)
        if (table->options[i].required)
            printf(" -%c %s", table->options[i].letter, table->options[i].argument);
    printf(" [OPTIONS]\n\n%s\n\nOptions:\n", syntax->about);
    for (size_t i = 0; i < table->count; i++)
        print_option(&table->options[i]);
}

static int check_complete(const char *command, const cli_syntax *syntax, const option_table *table,
                          const cli_arguments *arguments) {
    for (size_t i = 0; i < table->count; i++)
        if (table->options[i].required && !table->given[i])
            return cli_misuse(command, "-%c %s is required", table->options[i].letter, table->options[i].argument);
    if (!arguments->operand_count)
        return cli_misuse(command, "%s is required", syntax->operands);
    if (arguments->operand_count > 1 && !strstr(syntax->operands, "..."))
        return cli_misuse(command, "it takes one %s, and \"%s\" is a second", syntax->operands,
                          arguments->operands[1]);
    return CLI_OK;
}

static int option_code(const option_table *table, size_t index) {
    char letter = table->options[index].letter;
    return letter ? letter : FIRST_LONG_CODE + (int)index;
}

/* Fills getopt_long's two descriptions of the options, which start zeroed. */
static void describe_for_getopt(const option_table *table, struct option *long_options, char *short_options) {
    *short_options++ = ':'; /* so that it prints nothing, and returns ':' for a missing value */
    for (size_t i = 0; i < table->count; i++) {
        const cli_option *option = &table->options[i];
        bool takes_value = option->kind != CLI_FLAG;
        long_options[i] = (struct option){.name = option->name,
                                          .has_arg = takes_value ? required_argument : no_argument,
                                          .val = option_code(table, i)};
        if (option->letter)
            *short_options++ = option->letter;
        if (option->letter && takes_value)
            *short_options++ = ':';
    }
}

/* Acts on one result of getopt_long. Returns the exit status so far. */
static int take_option(char **argv, int code, const char *short_options, option_table *table) {
    const char *command = argv[0];
    for (size_t i = 0; i < table->count; i++) {
        if (option_code(table, i) != code)
            continue;
        table->given[i] = true;
        return read_value(&table->options[i], optarg) ? CLI_OK : refuse_value(command, &table->options[i], optarg);
    }
    if (code == ':')
        return cli_misuse(command, "%s needs a value", argv[optind - 1]);
    /* An unknown letter may be in the midst of others, where `optind` has not passed its word. */
    if (optopt && optopt < FIRST_LONG_CODE && !strchr(short_options + 1, optopt))
        return cli_misuse(command, "-%c is not one of its options", optopt);
    return cli_misuse(command, "%s is not one of its options", argv[optind - 1]);
}

/* Stops at --help, or at the first mistake. Returns the exit status so far. */
static int take_options(int argc, char **argv, option_table *table) {
    struct option long_options[MAX_OPTIONS] = {0};
    char short_options[2 * MAX_OPTIONS] = {0};
    describe_for_getopt(table, long_options, short_options);
    int status = CLI_OK;
    while (status == CLI_OK && !table->help) {
        int code = getopt_long(argc, argv, short_options, long_options, NULL);
        if (code == -1)
            break;
        status = take_option(argv, code, short_options, table);
    }
    return status;
}

bool cli_parse(int argc, char **argv, const cli_syntax *syntax, cli_arguments *arguments) {
    *arguments = (cli_arguments){0};
    option_table table = {0};
    assert(syntax->option_count + 2 < MAX_OPTIONS);
    for (size_t i = 0; i < syntax->option_count; i++)
        table.options[table.count++] = syntax->options[i];
    table.options[table.count++] =
        (cli_option){"json", NULL, "print the results as one JSON object", CLI_FLAG, .value = &arguments->json};
    table.options[table.count++] =
        (cli_option){"help", NULL, "print this", CLI_FLAG, .value = &table.help, .letter = 'h'};

    arguments->status = take_options(argc, argv, &table);
    arguments->operands = (const char *const *)argv + optind;
    arguments->operand_count = (size_t)(argc - optind);
    if (table.help) {
        print_help(argv[0], syntax, &table);
        return false;
    }
    if (arguments->status == CLI_OK)
        arguments->status = check_complete(argv[0], syntax, &table, arguments);
    return arguments->status == CLI_OK;
}

bool cli_range_check(const char *command, const cli_range *given) {
    enum { MOST_STOPS = 32 };
    float low = (float)given->range[0], high = (float)given->range[1];
    if (isfinite(low) && isfinite(high) && (low != high || low == 0) && fabs(given->exposure) <= MOST_STOPS)
        return true;
    cli_misuse(command, "--range takes two different numbers, and --exposure one from -%d to %d", MOST_STOPS,
               MOST_STOPS);
    return false;
}
