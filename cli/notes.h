/* The JSON file beside a pack, which has its notes, its up axis and its unit. docs/notes.md gives the format. What
 * Weir does not know in it is kept as it is. */
#ifndef WEIR_CLI_NOTES_H
#define WEIR_CLI_NOTES_H

#include "cli.h"
#include "viewer/scene.h"

#include <jansson.h>

typedef struct notes_file {
    char path[CLI_PATH_MAX];
    json_t *root; /* NULL if the file was refused, and so must not be replaced */
} notes_file;

/* Reads and checks it. One that does not exist has no notes. */
weir_status notes_read(notes_file *file, weir_error *error);
weir_status notes_write(const notes_file *file, weir_error *error);
void notes_close(notes_file *file);

/* NAN where it states none. */
double notes_get_setting(const notes_file *file, scene_setting setting);
/* Takes up the scene's up axis and unit. */
void notes_keep_settings(notes_file *file, const shown_scene *scene);

/* Replaces the scene's notes, once it has its catalog. The two then number them alike. */
void notes_show(const notes_file *file, shown_scene *scene);
/* Adds the scene's last note, and returns its number in the file. */
uint32_t notes_add(notes_file *file, const shown_scene *scene);
void notes_remove(notes_file *file, uint32_t note);
/* `key` is "title" or "text". */
const char *notes_get_text(const notes_file *file, uint32_t note, const char *key);
void notes_set_text(notes_file *file, uint32_t note, const char *key, const char *text);

/* Adds the notes and the settings that `to` lacks. */
void notes_join(notes_file *to, const notes_file *from);

#endif
