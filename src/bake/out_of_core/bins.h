/* Bins: lists of blocks in one scratch file, to which any thread may add. Memory holds only where each list ends.
 * The order of a bin's blocks depends on the threads, so a reader sorts them, or does not care. */
#ifndef WEIR_BAKE_BINS_H
#define WEIR_BAKE_BINS_H

#include "bake/core/baker.h"
#include "base/thread.h"

/* Where a block is, with its trailer. A size of 0 ends a list. */
typedef struct block_place {
    uint64_t offset, size;
} block_place;

typedef struct scratch_bin {
    block_place newest;
    uint64_t bytes; /* of all its blocks, with their trailers */
    uint64_t hash;  /* the sum of its blocks' hashes, if the file has a name */
} scratch_bin;

/* Zeroed, it is closed. */
typedef struct scratch_bins {
    weir_baker *baker;
    weir_file file;
    bool named;
    size_t count;
    weir_lock lock; /* guards the two below while blocks are added */
    scratch_bin *bins;
    uint64_t file_size;
} scratch_bins;

typedef WEIR_ARRAY(uint8_t) byte_array;

/* Close them whatever the outcome. */
weir_status weir_bins_open(weir_baker *baker, size_t count, scratch_bins *bins, weir_error *error);
/* The same in the file at the optional `path`, which outlasts them. What it holds stays until blocks are written
 * over it. */
weir_status weir_bins_open_named(weir_baker *baker, size_t count, const char *path, scratch_bins *bins,
                                 weir_error *error);
void weir_bins_close(scratch_bins *bins);

/* Blocks on their way to the file, which take one write together. Zeroed but for `bins`, it is empty. */
typedef struct bin_writer {
    scratch_bins *bins;
    byte_array blocks;
    bool failed; /* out of memory */
} bin_writer;

/* Room for a block, until the next call. `size` is a multiple of 8. NULL when out of memory, which the flush then
 * reports. */
void *weir_bins_add(bin_writer *writer, size_t bin, size_t size);
/* Leaves the writer empty, and holding no memory. */
weir_status weir_bins_flush(bin_writer *writer, weir_error *error);

/* Appends all of a bin's blocks to `bytes`, which the caller frees. */
weir_status weir_bins_load(const scratch_bins *bins, size_t bin, byte_array *bytes, weir_error *error);

/* For a bin that an earlier run wrote to a named file. False if it is damaged, or cannot be read. */
bool weir_bins_check(const scratch_bins *bins, size_t bin);

/* Reads a bin of any size, one block at a time. */
typedef weir_status (*block_visitor)(void *context, const void *bytes, size_t size, weir_error *error);
weir_status weir_bins_visit(const scratch_bins *bins, size_t bin, block_visitor visit, void *context,
                            weir_error *error);

#endif
