/* A stream with a fake disk, a fake device and no threads. The disk answers each read some frames late. The device
 * checks the budget and the page tables in every frame, and gives feedback for a textured square of ground. */
#ifndef WEIR_TEST_SIM_H
#define WEIR_TEST_SIM_H

#include "stream/device.h"
#include "stream/stored.h"

enum { SIM_QUEUE = 1024, SIM_WIDTH = 640, SIM_HEIGHT = 360 };

typedef struct sim_disk {
    struct sim *owner;
    blob pack;
    uint32_t closed;
} sim_disk;

typedef struct sim {
    fake_device device;
    weir_stream *stream;
    weir_pack pack;
    weir_instance ground;
    weir_view views[2];
    uint32_t view_count;
    uint32_t texture;           /* the ground's, once known; feedback needs it */
    bool blind;                 /* give no feedback */
    uint32_t latency;           /* of reads, in frames */
    uint64_t bad_from, bad_end; /* reads that start between these fail */
    uint64_t frame;
    weir_commands commands;
    weir_stream_stats stats;

    /* Seen through the hooks: */
    uint64_t host_bytes, host_peak, allocations_in_update, reads_in_update, reads;
    int64_t allocations_left; /* fails the one that finds it 0 */
    bool updating;

    struct {
        void (*run)(void *);
        void *argument;
    } jobs[SIM_QUEUE];
    struct {
        weir_read *read;
        const sim_disk *disk;
        uint64_t due;
    } waiting[SIM_QUEUE];
    uint32_t job_count, waiting_count;
    uint32_t *feedback[2];
} sim;

/* The stored pack "ground", read once. */
blob sim_ground(void);

/* A budget of 0 is 256 MiB. Opens no pack. */
sim *sim_create(weir_fetch fetch, uint64_t budget_bytes, weir_stream_desc desc);
/* Creates one that looks at the ground from above. */
sim *sim_on_ground(weir_fetch fetch, uint64_t budget_bytes, weir_stream_desc desc);
/* Checks that all memory came back. */
void sim_destroy(sim *s);

weir_bytes sim_bytes(sim *s, blob pack);
void sim_look(sim *s, double x, double y, double z, double target_x, double target_y);
/* Puts the view where a low, steady flight is in that frame: straight across the ground, or round its middle. */
void sim_fly(sim *s, int frame, bool orbit);

/* Runs a frame; two are in flight. */
weir_status sim_try_frame(sim *s);
void sim_frame(sim *s);
void sim_settle(sim *s);

#endif
