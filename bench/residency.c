/* The residency service beside hash-map LRUs. Weir's time covers whole frames: touching, requesting, servicing, and
 * the commands for every eviction and placement. */
#include "bench.h"
#include "lru_peers.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <weir/residency.h>

enum { SLAB_SLOTS = 1024, FRAMES_PER_RUN = 100, TIMED_FRAMES = 4000, ROUNDS = 7 };

static uint32_t random_below(uint64_t *seed, uint32_t limit) {
    *seed = *seed * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)((*seed >> 32) * limit >> 32);
}

typedef struct trace {
    uint32_t capacity, page_count, per_frame, frames;
    uint32_t *pages;
} trace;

/* A square view sweeps over a map of pages, uncovering a twentieth of itself in each frame. As from a feedback
 * buffer, a frame's pages come in no order. */
static trace camera_trace(uint32_t capacity, uint32_t frames) {
    uint32_t side = capacity < 100000 ? 40 : 100, map = (uint32_t)sqrt(capacity * 4.0) / side * side + side;
    trace t = {capacity, map * map, side * side, frames, calloc((size_t)frames * side * side, sizeof(uint32_t))};
    uint64_t seed = 1;
    for (uint32_t frame = 0; frame < frames; frame++) {
        uint32_t *pages = t.pages + (size_t)frame * t.per_frame, along = frame * side / 20;
        for (uint32_t i = 0; i < t.per_frame; i++) {
            uint32_t x = along + i % side, y = (x / map * side + i / side) % map,
                     other = random_below(&seed, i + 1);
            pages[i] = pages[other];
            pages[other] = y * map + x % map;
        }
    }
    return t;
}

/* Over a twentieth more pages than fit, so that about as many miss. */
static trace random_trace(uint32_t capacity, uint32_t frames) {
    uint32_t per_frame = capacity < 100000 ? 1600 : 10000;
    trace t = {capacity, capacity + capacity / 19, per_frame, frames,
               calloc((size_t)frames * per_frame, sizeof(uint32_t))};
    uint64_t seed = 2;
    for (size_t i = 0; i < (size_t)frames * per_frame; i++)
        t.pages[i] = random_below(&seed, t.page_count);
    return t;
}

typedef struct player {
    const trace *t;
    const lru_peer *peer;
    void *cache;
    weir_residency *residency;
    weir_source source;
    uint32_t frame, *missing;
    uint64_t number;
} player;

static void use_pages(player *p, const uint32_t *pages, size_t count) {
    if (p->peer) {
        p->peer->use(p->cache, pages, count);
        return;
    }
    const weir_command *commands;
    p->number++;
    weir_residency_begin(p->residency, p->number, p->number - 1, NULL);
    size_t misses = weir_residency_touch(p->residency, p->source, pages, count, p->missing);
    weir_residency_request(p->residency, p->source, p->missing, misses, 0, NULL);
    weir_residency_service(p->residency, NULL, &commands);
}

static void play_frame(player *p) {
    use_pages(p, p->t->pages + (size_t)(p->frame++ % p->t->frames) * p->t->per_frame, p->t->per_frame);
}

static void play(void *user) {
    for (int i = 0; i < FRAMES_PER_RUN; i++)
        play_frame(user);
}

static player create_player(const trace *t, const lru_peer *peer, uint32_t max_queue) {
    player p = {.t = t, .peer = peer, .missing = calloc(t->per_frame, sizeof(uint32_t))};
    uint32_t pool;
    if (peer)
        p.cache = peer->create(t->capacity);
    else if (weir_residency_create(&(weir_residency_desc){t->capacity, SLAB_SLOTS, .max_queue = max_queue,
                                                          .jobs.threads = WEIR_NO_THREADS},
                                   &p.residency, NULL) ||
             weir_pool_create(p.residency, &(weir_pool_desc){.slot_bytes = 1}, &pool, NULL) ||
             weir_source_open(p.residency, &(weir_source_desc){.pool = pool, .page_count = t->page_count},
                              &p.source, NULL))
        abort();
    return p;
}

/* Plays until the cache has been full for a while. */
static void warm(player *p) {
    for (uint32_t frame = 0; frame < 30 * (p->t->capacity / p->t->per_frame); frame++)
        play_frame(p);
}

static void destroy_player(const player *p) {
    if (p->peer)
        p->peer->destroy(p->cache);
    weir_residency_destroy(p->residency);
    free(p->missing);
}

/* The same frames three times, keeping the best time of each, so that the machine's hiccups do not count as Weir's.
 */
static void time_worst_frame(const char *name, const trace *t) {
    static double seconds[TIMED_FRAMES];
    for (int run = 0; run < 3; run++) {
        player p = create_player(t, NULL, 0);
        weir_residency_stats stats = {0};
        while (stats.total.slabs < t->capacity / SLAB_SLOTS) {
            play_frame(&p);
            weir_residency_get_stats(p.residency, &stats);
        }
        for (int frame = 0; frame < TIMED_FRAMES; frame++) {
            double start = bench_now();
            play_frame(&p);
            seconds[frame] = fmin(bench_now() - start, run ? seconds[frame] : HUGE_VAL);
        }
        destroy_player(&p);
    }
    bench_sort(seconds, TIMED_FRAMES);
    bench_row(name, "us", BENCH_COST, seconds[TIMED_FRAMES - 1] * 1e6, "median frame",
              seconds[TIMED_FRAMES / 2] * 1e6);
}

static void compare(const char *kind, trace (*make)(uint32_t, uint32_t), uint32_t capacity) {
    trace t = make(capacity, 30 * (capacity / (capacity < 100000 ? 1600 : 10000)) + TIMED_FRAMES);
    player players[3];
    bench_contender contenders[3];
    for (int i = 0; i < 3; i++) {
        players[i] = create_player(&t, i ? &LRU_PEERS[i - 1] : NULL, 0);
        warm(&players[i]);
        contenders[i] = (bench_contender){i ? LRU_PEERS[i - 1].name : "Weir", play, .user = &players[i]};
    }
    char name[64];
    snprintf(name, sizeof name, "%s, %uk pages", kind, capacity >> 10);
    bench_compare((bench_case){name, "ns/page", 1e-9 * FRAMES_PER_RUN * t.per_frame, BENCH_COST, ROUNDS},
                  contenders, 3);
    for (int i = 0; i < 3; i++)
        destroy_player(&players[i]);
    snprintf(name, sizeof name, "%s, worst frame", kind);
    if (capacity == 1 << 20)
        time_worst_frame(name, &t);
    free(t.pages);
}

typedef struct backlog {
    player p;
    uint32_t waiting;
} backlog;

/* Requests, pins, unpins and drops a few pages, beside many that are queued and as many that are pinned. */
static void churn(void *user) {
    const backlog *b = user;
    for (uint32_t i = 0; i < 20000; i++) {
        uint32_t page = 2 * b->waiting + i % 256;
        weir_residency_request(b->p.residency, b->p.source, &page, 1, (uint8_t)i, NULL);
        weir_residency_pin(b->p.residency, b->p.source, page, NULL);
        weir_residency_unpin(b->p.residency, b->p.source, page, NULL);
        weir_residency_drop(b->p.residency, b->p.source, page, NULL);
    }
}

static void compare_backlogs(void) {
    trace t = {.capacity = 1 << 20, .page_count = 1 << 21, .per_frame = 1};
    backlog backlogs[2] = {{create_player(&t, NULL, 1 << 20), 500000}, {create_player(&t, NULL, 1 << 20), 10}};
    for (const backlog *b = backlogs; b < backlogs + 2; b++) {
        for (uint32_t page = 0; page < b->waiting; page++) {
            weir_residency_request(b->p.residency, b->p.source, &page, 1, (uint8_t)page, NULL);
            weir_residency_pin(b->p.residency, b->p.source, b->waiting + page, NULL);
        }
    }
    bench_contender contenders[] = {{"Weir", churn, .user = &backlogs[0]},
                                    {"10 of each", churn, .user = &backlogs[1]}};
    bench_compare((bench_case){"calls with 500k queued and pinned", "ns/call", 1e-9 * 80000, .kind = BENCH_COST},
                  contenders, 2);
    destroy_player(&backlogs[0].p);
    destroy_player(&backlogs[1].p);
}

int main(void) {
    static const uint32_t capacities[] = {1 << 14, 1 << 18, 1 << 20};
    for (size_t i = 0; i < 3; i++)
        compare("camera", camera_trace, capacities[i]);
    for (size_t i = 0; i < 3; i++)
        compare("random", random_trace, capacities[i]);
    compare_backlogs();
    return 0;
}
