/* What the rest of the library may ask of the residency service, beyond its public calls. */
#ifndef WEIR_RESIDENCY_INTERNAL_H
#define WEIR_RESIDENCY_INTERNAL_H

#include "base/thread_pool.h"

#include <weir/residency.h>

/* Where the service runs its loads, so that the stream's other reads share those threads. */
weir_thread_pool *weir_residency_workers(const weir_residency *residency);

/* Creates the pool of that number, unless it exists. The stream's are from WEIR_MAX_POOLS on. */
weir_status weir_pool_provide(weir_residency *residency, const weir_pool_desc *desc, uint32_t number,
                              weir_error *error);

/* For a pool whose slots the device cannot copy. A slab of it is emptied by evicting its pages, and by loading its
 * pinned ones again. */
void weir_pool_forbid_moves(weir_residency *residency, uint32_t number);

/* Gives back the host memory that only a busier time needed. It ends the life of the last service call's commands.
 */
void weir_residency_trim(weir_residency *residency);

/* Keeps the loads' buffers to a share of the host memory that they and `free_bytes` come to, so that they leave
 * room for what a frame cannot do without. */
void weir_residency_limit_buffers(weir_residency *residency, uint64_t free_bytes);

/* Lets the source's failed pages load again when they are next asked for. Pinned ones stay as they are. */
void weir_source_forget_failures(weir_residency *residency, weir_source source);

/* Makes a page that has got a slot, and returns a slot's worth of bytes that last until the next service call. It
 * is given the source's `user`, inside weir_residency_service, and must not call the service. */
typedef const void *(*weir_host_producer)(void *user, uint32_t page);

/* For a source with no `load`. Its pages are produced on the host, so the back end sees uploads like any others and
 * no WEIR_COMMAND_PRODUCE. */
void weir_source_produce_on_host(weir_residency *residency, weir_source source, weir_host_producer produce);

#endif
