/* The residency service by itself, with no pack and no GPU. It pages a long sound track, one second a page, through
 * 1 MiB of "device" memory while a play head runs along it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weir/residency.h>

enum { SECONDS = 600, SAMPLES = 8000, PAGE_BYTES = SAMPLES * 2, SLAB_BYTES = 128 << 10, SLABS = 8 };

static int16_t sample_at(uint32_t second, uint32_t sample) {
    return (int16_t)(second * 31 + sample);
}

/* Runs on a worker thread. A real source would read a file here. */
static void load_second(void *user, weir_load *load) {
    (void)user;
    for (uint32_t i = 0; i < SAMPLES; i++)
        ((int16_t *)load->data)[i] = sample_at(load->page, i);
    weir_load_finish(load, WEIR_OK);
}

static void check(weir_status status, const weir_error *error) {
    if (status != WEIR_OK) {
        fprintf(stderr, "%s\n", error->message);
        exit(1);
    }
}

static char memory[SLABS][SLAB_BYTES];

static void *address_of(weir_place place) {
    return memory[place.slab] + (size_t)place.slot * PAGE_BYTES;
}

int main(void) {
    weir_residency *residency;
    weir_source track;
    weir_error error;
    uint32_t pool, wrong = 0, silent = 0;
    check(weir_residency_create(&(weir_residency_desc){.budget_bytes = sizeof memory, .slab_bytes = SLAB_BYTES},
                                &residency, &error),
          &error);
    check(weir_pool_create(residency, &(weir_pool_desc){.slot_bytes = PAGE_BYTES}, &pool, &error), &error);
    check(weir_source_open(residency, &(weir_source_desc){.pool = pool, .page_count = SECONDS, .load = load_second},
                           &track, &error),
          &error);

    for (uint32_t now = 0; now < SECONDS; now++) {
        check(weir_residency_begin(residency, now + 1, now, &error), &error);
        /* Want the rest of the track, the near future most. The service keeps what fits. */
        for (uint32_t second = now; second < SECONDS; second++)
            check(weir_residency_want(residency, track,
                                      &(weir_want){second, 1.0f / (float)(second - now + 1), second > now}, 1,
                                      &error),
                  &error);

        const weir_command *commands;
        size_t count = weir_residency_service(residency, NULL, &commands);
        for (size_t i = 0; i < count; i++) {
            if (commands[i].kind == WEIR_COMMAND_UPLOAD)
                memcpy(address_of(commands[i].place), commands[i].data, commands[i].bytes);
            else if (commands[i].kind == WEIR_COMMAND_MOVE)
                memcpy(address_of(commands[i].place), address_of(commands[i].from), PAGE_BYTES);
        }

        weir_place place;
        if (weir_residency_find(residency, track, now, &place) == WEIR_PAGE_RESIDENT)
            wrong += ((const int16_t *)address_of(place))[5] != sample_at(now, 5);
        else
            silent++;
        weir_residency_wait(residency); /* stands for the rest of the frame */
    }

    weir_residency_stats stats;
    weir_residency_get_stats(residency, &stats);
    printf("%u of %d seconds were late and %u wrong, with %llu loads into %llu bytes\n", silent, SECONDS, wrong,
           (unsigned long long)stats.total.loads, (unsigned long long)stats.used_bytes);
    weir_residency_destroy(residency);
    return wrong || silent > 1;
}
