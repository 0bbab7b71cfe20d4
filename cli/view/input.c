/* GLFW's keyboard and mouse events, turned into actions, camera moves and brush strokes. */
#include "viewer.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

static const double ZOOM_PER_NOTCH = 0.85;
static const double DOUBLE_CLICK_SECONDS = 0.35, DOUBLE_CLICK_POINTS = 4;

/* In multiples of the distance to the target, a second. */
static const double FLYING_SPEED = 0.6, FAST_FLYING_SPEED = 2.4;

/* The scene's tools hear a key first. */
static void press_key(viewer *app, int key, bool control, bool repeated) {
    if (key == ',' || key == '.')
        actions_begin_change(app);
    bool is_taken = !control && !repeated && key < GLFW_KEY_ESCAPE && scene_press_key(&app->shown, key);
    for (const key_action *action = ACTIONS; !is_taken && action < ACTIONS + ACTION_COUNT; action++) {
        is_taken = action->run && action->key == key && action->control == control &&
                   (action->repeats || !repeated) && action_applies(app, action);
        if (is_taken)
            action->run(app);
    }
    if (is_taken)
        actions_end_change(app);
}

static void press_button(viewer *app, const toolbar_button *button) {
    if (button->action) {
        notebook_end_typing(app);
        button->action->run(app);
    } else {
        actions_begin_change(app);
        scene_run_command(&app->shown, button->command);
    }
    actions_end_change(app);
}

/* Actions go by the character typed, so that they follow the keyboard's layout. */
static void on_character(GLFWwindow *window, unsigned int code) {
    viewer *app = glfwGetWindowUserPointer(window);
    if (app->notebook.field) {
        notebook_type_character(app, code);
        return;
    }
    if (code >= 128)
        return;
    int key = tolower((int)code);
    if (key == '=')
        key = '+'; /* its key, without Shift */
    else if (key == '?')
        key = GLFW_KEY_F1;
    press_key(app, key, false, false);
}

/* For what types no character: a letter with Ctrl, or a function key. */
static void on_key(GLFWwindow *window, int key, int scancode, int event, int modifiers) {
    if (event == GLFW_RELEASE || (modifiers & GLFW_MOD_ALT))
        return;
    viewer *app = glfwGetWindowUserPointer(window);
    const char *letter = modifiers & (GLFW_MOD_CONTROL | GLFW_MOD_SUPER) ? glfwGetKeyName(key, scancode) : NULL;
    if (app->notebook.field)
        notebook_press_key(app, key, modifiers);
    else if (key == GLFW_KEY_ENTER || key == GLFW_KEY_KP_ENTER || key == GLFW_KEY_BACKSPACE)
        press_key(app, key == GLFW_KEY_BACKSPACE ? '\b' : '\r', false, event == GLFW_REPEAT);
    else if (letter)
        press_key(app, letter[0], true, event == GLFW_REPEAT);
    else if (key >= GLFW_KEY_ESCAPE)
        press_key(app, key, false, event == GLFW_REPEAT);
}

static bool is_held(const viewer *app, int key) {
    return glfwGetKey(app->window, key) == GLFW_PRESS;
}

typedef struct axis_keys {
    int positive[2], negative[2];
} axis_keys;

/* Right, up and forward. */
static const axis_keys FLYING_KEYS[3] = {{{GLFW_KEY_D, GLFW_KEY_RIGHT}, {GLFW_KEY_A, GLFW_KEY_LEFT}},
                                         {{GLFW_KEY_E, GLFW_KEY_PAGE_UP}, {GLFW_KEY_Q, GLFW_KEY_PAGE_DOWN}},
                                         {{GLFW_KEY_W, GLFW_KEY_UP}, {GLFW_KEY_S, GLFW_KEY_DOWN}}};

/* -1, 0 or 1. */
static int held_direction(const viewer *app, const axis_keys *keys) {
    int direction = 0;
    if (is_held(app, keys->positive[0]) || is_held(app, keys->positive[1]))
        direction++;
    if (is_held(app, keys->negative[0]) || is_held(app, keys->negative[1]))
        direction--;
    return direction;
}

bool input_fly(viewer *app, double seconds) {
    /* Ctrl+S saves, and must not also fly backwards. */
    if (app->notebook.field || is_held(app, GLFW_KEY_LEFT_CONTROL) || is_held(app, GLFW_KEY_RIGHT_CONTROL) ||
        is_held(app, GLFW_KEY_LEFT_SUPER))
        return false;
    bool fast = is_held(app, GLFW_KEY_LEFT_SHIFT) || is_held(app, GLFW_KEY_RIGHT_SHIFT);
    double speed = fast ? FAST_FLYING_SPEED : FLYING_SPEED;
    double step[3];
    for (int axis = 0; axis < 3; axis++)
        step[axis] = held_direction(app, &FLYING_KEYS[axis]) * speed * seconds;
    if (step[0] == 0 && step[1] == 0 && step[2] == 0)
        return false;
    scene_fly(&app->shown, step);
    viewer_note_motion(app);
    return true;
}

static void on_scroll(GLFWwindow *window, double dx, double dy) {
    (void)dx;
    viewer *app = glfwGetWindowUserPointer(window);
    scene_zoom(&app->shown, app->cursor[0], app->cursor[1], pow(ZOOM_PER_NOTCH, dy));
    viewer_note_motion(app);
}

static void focus_on_double_click(viewer *app) {
    double now = glfwGetTime();
    double travel = hypot(app->cursor[0] - app->clicked[0], app->cursor[1] - app->clicked[1]);
    bool is_double = now - app->clicked_at < DOUBLE_CLICK_SECONDS && travel < DOUBLE_CLICK_POINTS * app->scale;
    if (is_double && scene_focus(&app->shown, app->cursor[0], app->cursor[1], true) == WEIR_OK)
        viewer_note_motion(app);
    app->clicked_at = now;
    memcpy(app->clicked, app->cursor, sizeof app->clicked);
}

/* While the left button paints, the right one orbits. */
static drag_kind choose_drag(const viewer *app, int button, int modifiers) {
    if (button == GLFW_MOUSE_BUTTON_MIDDLE || modifiers & GLFW_MOD_SHIFT)
        return DRAG_PAN;
    if (app->painter.on)
        return DRAG_ORBIT;
    return button == GLFW_MOUSE_BUTTON_LEFT ? DRAG_PRIMARY : DRAG_LOOK;
}

static void begin_drag(viewer *app, int button, int modifiers) {
    notebook_end_typing(app);
    app->drag_button = button;
    app->camera_drag = choose_drag(app, button, modifiers);
    app->drag = app->camera_drag == DRAG_PRIMARY ? CLICKING : MOVING_CAMERA;
    if (app->painter.on && button == GLFW_MOUSE_BUTTON_LEFT && app->camera_drag != DRAG_PAN) {
        app->drag = PAINTING;
        paint_begin(app);
    } else if (app->drag == CLICKING) {
        focus_on_double_click(app);
    }
}

static void continue_drag(viewer *app, double dx, double dy) {
    if (app->drag == CLICKING) {
        dx = app->cursor[0] - app->clicked[0];
        dy = app->cursor[1] - app->clicked[1];
        app->drag = hypot(dx, dy) < DOUBLE_CLICK_POINTS * app->scale ? CLICKING : MOVING_CAMERA;
    }
    if (app->drag == PAINTING) {
        paint_continue(app);
    } else if (app->drag == MOVING_CAMERA) {
        scene_drag(&app->shown, app->camera_drag, app->cursor, (double[]){dx, dy});
        weir_stream_unsettle(app->shown.stream);
        viewer_note_motion(app);
    }
}

/* The cursor is at its pixel's corner. */
static void click(viewer *app) {
    const double x = app->clicked[0] + 0.5, y = app->clicked[1] + 0.5;
    actions_begin_change(app);
    if (scene_click(&app->shown, x, y)) {
        weir_error error;
        surface_pick pick = pick_begin(&app->shown, x, y);
        weir_status status = pick_continue(&app->shown, &pick, true, &error);
        if (status == WEIR_OK)
            scene_take_point(&app->shown, &pick);
        else if (status != WEIR_NOT_FOUND)
            hud_notify(app, "%s", error.message);
    }
    actions_end_change(app);
}

static void end_drag(viewer *app) {
    if (app->drag == PAINTING)
        paint_end(app);
    if (app->drag == CLICKING)
        click(app);
    app->drag = NOT_DRAGGING;
}

static void on_button(GLFWwindow *window, int button, int event, int modifiers) {
    viewer *app = glfwGetWindowUserPointer(window);
    if (app->drag != NOT_DRAGGING) {
        if (button == app->drag_button)
            end_drag(app);
        return;
    }
    if (event != GLFW_PRESS)
        return;
    const toolbar_button *clicked = hud_hovered_button(app);
    if (!hud_is_under_cursor(app))
        begin_drag(app, button, modifiers);
    else if (clicked && button == GLFW_MOUSE_BUTTON_LEFT)
        press_button(app, clicked);
}

/* GLFW gives the cursor in screen coordinates, which on some dense displays are larger than pixels. */
static double pixels_per_screen_unit(GLFWwindow *window) {
    int units, pixels;
    glfwGetWindowSize(window, &units, NULL);
    glfwGetFramebufferSize(window, &pixels, NULL);
    return units > 0 ? (double)pixels / units : 1;
}

static void on_cursor(GLFWwindow *window, double x, double y) {
    viewer *app = glfwGetWindowUserPointer(window);
    double ratio = pixels_per_screen_unit(window);
    double dx = x * ratio - app->cursor[0];
    double dy = y * ratio - app->cursor[1];
    const toolbar_button *hovered_before = hud_hovered_button(app);
    app->cursor[0] += dx;
    app->cursor[1] += dy;
    app->cursor_inside = true;
    /* The brush's ring and the buttons' highlights follow the cursor. */
    if (app->painter.on || hud_hovered_button(app) != hovered_before)
        app->stale_screen = true;
    continue_drag(app, dx, dy);
}

static void on_enter(GLFWwindow *window, int entered) {
    viewer *app = glfwGetWindowUserPointer(window);
    app->cursor_inside = entered;
    app->stale_screen = true;
}

static void on_refresh(GLFWwindow *window) {
    viewer *app = glfwGetWindowUserPointer(window);
    app->stale_screen = true;
}

/* The user may be back from editing the notes' file. */
static void on_focus(GLFWwindow *window, int has_focus) {
    viewer *app = glfwGetWindowUserPointer(window);
    if (has_focus && app->frames)
        notebook_refresh(app);
}

void input_attach(viewer *app) {
    glfwSetWindowFocusCallback(app->window, on_focus);
    glfwSetWindowUserPointer(app->window, app);
    glfwSetCharCallback(app->window, on_character);
    glfwSetKeyCallback(app->window, on_key);
    glfwSetScrollCallback(app->window, on_scroll);
    glfwSetMouseButtonCallback(app->window, on_button);
    glfwSetCursorPosCallback(app->window, on_cursor);
    glfwSetCursorEnterCallback(app->window, on_enter);
    glfwSetWindowRefreshCallback(app->window, on_refresh);
}
