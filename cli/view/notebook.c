/* The window's side of notes: typing them, their card, and keeping their file in step. Each change is saved at
 * once, and the file is read again first, so that edits which were made to it meanwhile are not lost. */
#include "cards.h"
#include "viewer.h"

#include <stdio.h>

static const char *const FIELD_KEYS[] = {[TYPING_TITLE] = "title", [TYPING_TEXT] = "text"};

static void complain(viewer *app, const weir_error *error) {
    hud_notify(app, "%s", error->message);
    cli_log().write(NULL, error->message);
}

bool notebook_reload(viewer *app) {
    weir_error error;
    bool was_sound = app->notes.root || !app->frames;
    if (notes_read(&app->notes, &error) == WEIR_OK)
        return true;
    if (was_sound)
        complain(app, &error);
    else
        hud_notify(app, "%s", error.message);
    return false;
}

void notebook_show(viewer *app, uint32_t open_note) {
    shown_scene *scene = &app->shown;
    if (scene->has_catalog)
        notes_show(&app->notes, scene);
    scene->open_note = open_note < scene->note_count ? open_note : WEIR_NONE;
    app->stale_screen = true;
}

static void save(viewer *app) {
    weir_error error;
    app->notebook.is_unsaved = notes_write(&app->notes, &error) != WEIR_OK;
    if (app->notebook.is_unsaved)
        complain(app, &error);
}

void notebook_refresh(viewer *app) {
    if (app->notebook.field || app->notebook.is_unsaved)
        return;
    notebook_reload(app);
    notebook_show(app, app->shown.open_note);
}

static void begin_typing(viewer *app, typing_field field) {
    notebook_state *notebook = &app->notebook;
    const char *text = notes_get_text(&app->notes, app->shown.open_note, FIELD_KEYS[field]);
    notebook->field = strlen(text) < sizeof notebook->typed ? field : NOT_TYPING;
    if (notebook->field)
        snprintf(notebook->typed, sizeof notebook->typed, "%s", text);
    else
        hud_notify(app, "This note is too long to edit here; edit %s", app->notes.path);
}

void notebook_end_typing(viewer *app) {
    notebook_state *notebook = &app->notebook;
    if (!notebook->field)
        return;
    notes_set_text(&app->notes, app->shown.open_note, FIELD_KEYS[notebook->field], notebook->typed);
    notebook->field = NOT_TYPING;
    save(app);
    app->stale_screen = true;
}

void notebook_follow(viewer *app) {
    shown_scene *scene = &app->shown;
    notebook_state *notebook = &app->notebook;
    const note_request request = scene->request;
    const double unit = scene->settings[SETTING_UNIT];
    const bool has_new_setting =
        scene->camera.up != notebook->up || (unit != notebook->unit && !(isnan(unit) && isnan(notebook->unit)));
    scene->request = NOTE_NO_REQUEST;
    notebook->up = scene->camera.up;
    notebook->unit = unit;
    if (!request && !has_new_setting)
        return;
    /* Reading again could renumber the note that is to be edited or deleted. */
    if ((request == NOTE_ADD || !request) && !notebook->is_unsaved)
        notebook_reload(app);
    if (!app->notes.root) {
        notebook_show(app, WEIR_NONE);
        return;
    }
    if (has_new_setting)
        notes_keep_settings(&app->notes, scene);
    if (request == NOTE_ADD)
        notebook_show(app, notes_add(&app->notes, scene));
    if (request == NOTE_DELETE) {
        notes_remove(&app->notes, scene->open_note);
        notebook_show(app, WEIR_NONE);
    }
    if (request != NOTE_EDIT)
        save(app);
    if (scene->open_note != WEIR_NONE && (request == NOTE_ADD || request == NOTE_EDIT))
        begin_typing(app, TYPING_TITLE);
}

/* Typing */

void notebook_type(viewer *app, const char *text) {
    char *typed = app->notebook.typed;
    json_t *valid = json_string(text);
    if (valid && strlen(typed) + strlen(text) < sizeof app->notebook.typed)
        memcpy(typed + strlen(typed), text, strlen(text) + 1);
    json_decref(valid);
    app->stale_screen = true;
}

void notebook_type_character(viewer *app, uint32_t code) {
    char bytes[5] = {0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    bytes[0] = (char)(more ? (0xff80u >> more & 0xff) | code >> 6 * more : code);
    for (int i = 1; i <= more; i++)
        bytes[i] = (char)(0x80 | (code >> 6 * (more - i) & 0x3f));
    notebook_type(app, bytes);
}

void notebook_press_key(viewer *app, int key, int modifiers) {
    notebook_state *notebook = &app->notebook;
    const bool is_enter = key == GLFW_KEY_ENTER || key == GLFW_KEY_KP_ENTER;
    if (key == GLFW_KEY_BACKSPACE) {
        size_t length = strlen(notebook->typed);
        while (length && (notebook->typed[--length] & 0xc0) == 0x80) {
        }
        notebook->typed[length] = 0;
    } else if (key == GLFW_KEY_V && modifiers & (GLFW_MOD_CONTROL | GLFW_MOD_SUPER)) {
        const char *pasted = glfwGetClipboardString(app->window);
        notebook_type(app, pasted ? pasted : "");
    } else if (is_enter && modifiers & GLFW_MOD_SHIFT && notebook->field == TYPING_TEXT) {
        notebook_type(app, "\n");
    } else if (is_enter || key == GLFW_KEY_TAB || key == GLFW_KEY_ESCAPE) {
        bool goes_on = notebook->field == TYPING_TITLE && key != GLFW_KEY_ESCAPE;
        notebook_end_typing(app);
        if (goes_on)
            begin_typing(app, TYPING_TEXT);
    }
    app->stale_screen = true;
}

/* The card */

static const float CARD_WIDTH = 330;

/* Breaks it at spaces, or else anywhere. Returns where it ends. */
static float draw_paragraphs(hud_canvas *canvas, float y, float bottom, text_style style, uint32_t colour,
                             const char *text, bool has_caret) {
    const float room = CARD_WIDTH - 2 * PADDING;
    for (bool goes_on = true; goes_on && y < bottom; y += ROW_HEIGHT) {
        char line[256] = {0};
        size_t length = 0, fitting = 0, last_space = 0;
        while (text[length] && text[length] != '\n' && length < sizeof line - 5) {
            do
                line[length] = text[length];
            while ((text[++length] & 0xc0) == 0x80 && length < sizeof line - 1);
            if (fitting && canvas_measure(canvas, style, line) > room)
                break;
            last_space = text[length - 1] == ' ' ? length : last_space;
            fitting = length;
        }
        length = last_space && text[fitting] && text[fitting] != '\n' ? last_space : fitting;
        line[length - (length && line[length - 1] == '\r')] = 0;
        canvas_text(canvas, PADDING, y + ROW_HEIGHT / 2, INFINITY, style, colour, weir_text_make_plain(line));
        goes_on = text[length];
        if (has_caret && !goes_on)
            canvas_box(canvas, PADDING + canvas_measure(canvas, style, line) + 1, y + 2, 1.5f, ROW_HEIGHT - 4, 0,
                       ACCENT);
        text += length + (text[length] == '\n');
    }
    return y;
}

static float draw_note(const viewer *app, hud_canvas *canvas, float y, float bottom) {
    const notebook_state *notebook = &app->notebook;
    for (typing_field field = TYPING_TITLE; field <= TYPING_TEXT; field++) {
        bool is_typed = field == notebook->field;
        const char *text =
            is_typed ? notebook->typed : notes_get_text(&app->notes, app->shown.open_note, FIELD_KEYS[field]);
        if (*text || is_typed)
            y = 4 + draw_paragraphs(canvas, y, bottom, field == TYPING_TITLE ? TEXT_TITLE : TEXT_BODY, BRIGHT_TEXT,
                                    text, is_typed);
    }
    if (notebook->field)
        y = draw_paragraphs(canvas, y, bottom, TEXT_SMALL, ACCENT,
                            notebook->field == TYPING_TITLE
                                ? "Type a title, and press Enter."
                                : "Type the text. Enter ends it, and Shift+Enter a line.",
                            false);
    return y;
}

static float draw_content(const viewer *app, hud_canvas *canvas, float bottom) {
    float y = PADDING - 4;
    if (app->shown.open_note != WEIR_NONE)
        y = draw_note(app, canvas, y, bottom);
    text_buffer readout = {0};
    scene_write_readout(&app->shown, &readout);
    for (char *line = strtok(readout.text, "\n"); line; line = strtok(NULL, "\n")) {
        char *tab = strchr(line, '\t');
        if (tab)
            *tab = 0;
        y = draw_row_in(canvas, CARD_WIDTH, PADDING, y, line, tab ? tab + 1 : "");
    }
    return y;
}

/* The content is first drawn on the still empty canvas, to find its height. */
void notebook_draw(const viewer *app, hud_canvas *canvas) {
    const float bottom = (float)app->shown.camera.height / app->scale - 3 * TOOLBAR_HEIGHT - 2 * MARGIN;
    float end = draw_content(app, canvas, bottom);
    if (end < PADDING)
        return;
    begin_card(canvas, (float)app->shown.camera.width / app->scale - MARGIN - CARD_WIDTH, MARGIN, CARD_WIDTH,
               end + PADDING - 4);
    draw_content(app, canvas, bottom);
}
