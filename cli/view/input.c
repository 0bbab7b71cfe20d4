#include "viewer.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <weir/marks.h>

static const double ZOOM_A_NOTCH = 0.85, DOUBLE_CLICK_SECONDS = 0.35, DOUBLE_CLICK_POINTS = 4;

/* In distances to the target, a second. */
static const double FLYING_SPEED = 0.6, HURRYING_SPEED = 2.4;

void input_moved(viewer *v) {
    v->moved_at = glfwGetTime();
    v->stale_picture = true;
}

static void run(viewer *v, const action *a) {
    a->run(v);
    v->stale_picture = true;
}

static void press(viewer *v, int key, bool control, bool repeated) {
    for (const action *a = ACTIONS; a < ACTIONS + ACTION_COUNT; a++)
        if (a->run && a->key == key && a->control == control && (a->repeats || !repeated) && action_applies(v, a))
            run(v, a);
}

/* Commands go by the character typed, so that they follow the keyboard's layout. */
static void on_character(GLFWwindow *window, unsigned int code) {
    if (code < 128)
        press(glfwGetWindowUserPointer(window),
              code == '='   ? '+'
              : code == '?' ? GLFW_KEY_F1
                            : tolower((int)code),
              false, false);
}

static void on_key(GLFWwindow *window, int key, int scancode, int event, int modifiers) {
    viewer *v = glfwGetWindowUserPointer(window);
    const char *name = modifiers & (GLFW_MOD_CONTROL | GLFW_MOD_SUPER) ? glfwGetKeyName(key, scancode) : NULL;
    if (event != GLFW_RELEASE && (name || key >= GLFW_KEY_ESCAPE) && !(modifiers & GLFW_MOD_ALT))
        press(v, name ? name[0] : key, name != NULL, event == GLFW_REPEAT);
}

static bool held(const viewer *v, int key) {
    return glfwGetKey(v->window, key) == GLFW_PRESS;
}

bool input_fly(viewer *v, double seconds) {
    static const int keys[3][2][2] = {{{GLFW_KEY_D, GLFW_KEY_RIGHT}, {GLFW_KEY_A, GLFW_KEY_LEFT}},
                                      {{GLFW_KEY_E, GLFW_KEY_PAGE_UP}, {GLFW_KEY_Q, GLFW_KEY_PAGE_DOWN}},
                                      {{GLFW_KEY_W, GLFW_KEY_UP}, {GLFW_KEY_S, GLFW_KEY_DOWN}}};
    if (held(v, GLFW_KEY_LEFT_CONTROL) || held(v, GLFW_KEY_RIGHT_CONTROL) || held(v, GLFW_KEY_LEFT_SUPER))
        return false;
    double step[3],
        speed = held(v, GLFW_KEY_LEFT_SHIFT) || held(v, GLFW_KEY_RIGHT_SHIFT) ? HURRYING_SPEED : FLYING_SPEED;
    for (int axis = 0; axis < 3; axis++)
        step[axis] = ((held(v, keys[axis][0][0]) || held(v, keys[axis][0][1])) -
                      (held(v, keys[axis][1][0]) || held(v, keys[axis][1][1]))) *
                     speed * seconds;
    if (step[0] == 0 && step[1] == 0 && step[2] == 0)
        return false;
    if (v->info.image)
        camera_pan(&v->camera, -step[0] * v->camera.height, (step[1] + step[2]) * v->camera.height);
    else
        camera_fly(&v->camera, step);
    input_moved(v);
    return true;
}

static bool find_surface(const viewer *v, bool wait, double point[3]) {
    weir_view view = camera_view(&v->camera);
    weir_ray ray = weir_view_ray(&view, v->cursor[0], v->cursor[1]);
    ray.wait = wait;
    weir_hit hit;
    if (v->info.image || weir_stream_cast_ray(v->stream, &ray, &hit, NULL) != WEIR_OK || !(hit.distance > 0))
        return false;
    memcpy(point, hit.position, sizeof hit.position);
    return true;
}

static void on_scroll(GLFWwindow *window, double dx, double dy) {
    (void)dx;
    viewer *v = glfwGetWindowUserPointer(window);
    double anchor[3];
    if (!find_surface(v, false, anchor))
        camera_point(&v->camera, v->cursor[0], v->cursor[1], anchor);
    camera_zoom(&v->camera, pow(ZOOM_A_NOTCH, dy), anchor);
    input_moved(v);
}

static void focus_on_double_click(viewer *v) {
    double now = glfwGetTime(), point[3];
    if (now - v->clicked_at < DOUBLE_CLICK_SECONDS &&
        hypot(v->cursor[0] - v->clicked[0], v->cursor[1] - v->clicked[1]) < DOUBLE_CLICK_POINTS * v->scale &&
        find_surface(v, true, point)) {
        weir_view view = camera_view(&v->camera);
        camera_place(&v->camera, view.eye, point);
        input_moved(v);
    }
    v->clicked_at = now;
    memcpy(v->clicked, v->cursor, sizeof v->clicked);
}

/* While the left button paints, the right one orbits. */
static drag choose_drag(const viewer *v, int button, int modifiers) {
    if (button == GLFW_MOUSE_BUTTON_MIDDLE || modifiers & GLFW_MOD_SHIFT)
        return PANNING;
    if (button == GLFW_MOUSE_BUTTON_LEFT && v->painter.on)
        return PAINTING;
    return v->info.image ? PANNING : button == GLFW_MOUSE_BUTTON_LEFT || v->painter.on ? ORBITING : LOOKING;
}

static void on_button(GLFWwindow *window, int button, int event, int modifiers) {
    viewer *v = glfwGetWindowUserPointer(window);
    const action *clicked;
    if (v->drag != NO_DRAG) {
        if (button != v->drag_button)
            return;
        if (v->drag == PAINTING)
            paint_end(v);
        v->drag = NO_DRAG;
    } else if (event == GLFW_PRESS && hud_under_cursor(v, &clicked)) {
        if (clicked && button == GLFW_MOUSE_BUTTON_LEFT)
            run(v, clicked);
    } else if (event == GLFW_PRESS) {
        v->drag = choose_drag(v, v->drag_button = button, modifiers);
        if (v->drag == PAINTING)
            paint_begin(v);
        else if (v->drag == ORBITING)
            focus_on_double_click(v);
    }
}

static void on_cursor(GLFWwindow *window, double x, double y) {
    viewer *v = glfwGetWindowUserPointer(window);
    int width, pixels;
    glfwGetWindowSize(window, &width, NULL);
    glfwGetFramebufferSize(window, &pixels, NULL);
    double ratio = width > 0 ? (double)pixels / width : 1, dx = x * ratio - v->cursor[0],
           dy = y * ratio - v->cursor[1];
    const action *before, *after;
    hud_under_cursor(v, &before);
    v->cursor[0] += dx;
    v->cursor[1] += dy;
    v->cursor_inside = true;
    hud_under_cursor(v, &after);
    v->stale_screen |= v->painter.on || before != after;
    if (v->drag == PAINTING) {
        paint_continue(v);
    } else if (v->drag != NO_DRAG) {
        (v->drag == ORBITING ? camera_orbit : v->drag == LOOKING ? camera_look : camera_pan)(&v->camera, dx, dy);
        input_moved(v);
    }
}

static void on_enter(GLFWwindow *window, int entered) {
    viewer *v = glfwGetWindowUserPointer(window);
    v->cursor_inside = entered;
    v->stale_screen = true;
}

static void on_refresh(GLFWwindow *window) {
    ((viewer *)glfwGetWindowUserPointer(window))->stale_screen = true;
}

void input_attach(viewer *v) {
    glfwSetWindowUserPointer(v->window, v);
    glfwSetCharCallback(v->window, on_character);
    glfwSetKeyCallback(v->window, on_key);
    glfwSetScrollCallback(v->window, on_scroll);
    glfwSetMouseButtonCallback(v->window, on_button);
    glfwSetCursorPosCallback(v->window, on_cursor);
    glfwSetCursorEnterCallback(v->window, on_enter);
    glfwSetWindowRefreshCallback(v->window, on_refresh);
}
