/* The `weir` program: finds the command, and runs it. */
#include "cli.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

typedef int (*command_function)(int argc, char **argv);

/* A command without a function is in a module, as cli_NAME. */
static const struct command {
    const char *name, *summary, *module;
    command_function run;
} COMMANDS[] = {
    {"bake", "turn models, images and folders of tiles into a pack", .module = "baker"},
    {"merge", "join packs, or remove and replace their assets", .module = "repacker"},
    {"extract", "give a pack's models and images back", .module = "repacker"},
    {"convert", "turn DDS and KTX2 into PNG, and pictures into DDS", .module = "baker"},
    {"outline", "write a model's outline as PLY or GLB", .module = "baker"},
    {"info", "say what is in a pack", .run = cli_info},
    {"verify", "check every page of a pack", .run = cli_verify},
#ifdef WEIR_HAS_VULKAN
    {"render", "stream a pack, model or image into a PNG", .run = cli_render},
#endif
#ifdef WEIR_HAS_VIEWER
    {"view", "stream a pack, model or image into a window", .module = "viewer"},
#endif
#ifdef WEIR_HAS_WEB
    {"publish", "write a folder that shows a pack, model or image in a browser", .module = "baker"},
    {"serve", "show such a folder to browsers on this computer", .module = "server"},
#endif
};

static void print_help(FILE *to) {
    fputs("Weir streams 3D assets that are larger than memory.\n\nUsage: weir COMMAND [ARGUMENTS]\n\nCommands:\n",
          to);
    for (size_t i = 0; i < CLI_COUNT(COMMANDS); i++)
        fprintf(to, "  %-9s%s\n", COMMANDS[i].name, COMMANDS[i].summary);
    fputs("\n`weir COMMAND --help` describes a command, and `weir --version` prints the version.\n"
          "A SIZE takes K, M or G as powers of 1024. An output is written whole or not at all, and never over an "
          "input,\nexcept that merge can edit a pack in place.\n"
          "The exit status is 0, 1 for bad input or a failure, or 2 for bad usage.\n",
          to);
}

static int run(const struct command *command, int argc, char **argv) {
    if (command->run)
        return command->run(argc, argv);
    char name[32];
    snprintf(name, sizeof name, "cli_%s", command->name);
    weir_error error;
    command_function function = (command_function)cli_module_function(command->module, name, &error);
    return function ? function(argc, argv) : cli_fail(&error);
}

int main(int argc, char **argv) {
    /* Passing the limit on a file's size then fails the write, and the temporary file gets removed. */
    signal(SIGXFSZ, SIG_IGN);
    if (argc < 2) {
        print_help(stderr);
        return CLI_USAGE;
    }
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 || strcmp(argv[1], "help") == 0) {
        print_help(stdout);
        return CLI_OK;
    }
    if (strcmp(argv[1], "--version") == 0) {
        printf("weir %s\n", weir_version());
        return CLI_OK;
    }
    for (size_t i = 0; i < CLI_COUNT(COMMANDS); i++)
        if (strcmp(argv[1], COMMANDS[i].name) == 0)
            return run(&COMMANDS[i], argc - 1, argv + 1);
    return cli_misuse(NULL, "there is no command \"%s\"", argv[1]);
}
