/* Each block ends with a trailer that says where the bin's previous block is. A writer links its blocks and claims
 * their range of the file under the lock, and writes them outside it. */
#include "bake/out_of_core/bins.h"

/* Until a block is linked, its trailer holds its bin, and its own size and hash. */
typedef union block_trailer {
    block_place previous;
    struct {
        uint32_t bin, size;
        uint64_t hash;
    } unlinked;
} block_trailer;

weir_status weir_bins_open_named(weir_baker *baker, size_t count, const char *path, scratch_bins *bins,
                                 weir_error *error) {
    *bins = (scratch_bins){.baker = baker,
                           .named = path != NULL,
                           .count = count,
                           .bins = weir_alloc(&baker->heap, count, sizeof(scratch_bin))};
    weir_lock_init(&bins->lock);
    if (!bins->bins)
        return WEIR_OUT_OF_MEMORY(error);
    if (path)
        return weir_error_name(error, weir_file_open_to_update(path, &bins->file, &(uint64_t){0}, error), path);
    return weir_error_name(error, weir_file_scratch(baker->scratch_beside, &bins->file, error),
                           baker->scratch_beside);
}

weir_status weir_bins_open(weir_baker *baker, size_t count, scratch_bins *bins, weir_error *error) {
    return weir_bins_open_named(baker, count, NULL, bins, error);
}

void weir_bins_close(scratch_bins *bins) {
    if (!bins->baker)
        return;
    weir_file_close(&bins->file);
    weir_free(&bins->baker->heap, bins->bins);
    weir_lock_destroy(&bins->lock);
    *bins = (scratch_bins){0};
}

static block_trailer *trailer_before(uint8_t *end) {
    return (block_trailer *)end - 1;
}

void *weir_bins_add(bin_writer *writer, size_t bin, size_t size) {
    assert(size % 8 == 0 && size < INT32_MAX && bin < writer->bins->count);
    size += sizeof(block_trailer);
    writer->failed |= !WEIR_RESERVE(&writer->bins->baker->heap, &writer->blocks, size);
    if (writer->failed)
        return NULL;
    uint8_t *block = writer->blocks.data + writer->blocks.count;
    writer->blocks.count += size;
    *trailer_before(block + size) = (block_trailer){.unlinked = {(uint32_t)bin, (uint32_t)size, 0}};
    return block;
}

/* Returns their offset in the file. */
static uint64_t link_blocks(scratch_bins *bins, const byte_array *blocks) {
    for (size_t end = blocks->count; bins->named && end;) {
        block_trailer *trailer = trailer_before(blocks->data + end);
        end -= trailer->unlinked.size;
        trailer->unlinked.hash =
            weir_hash_bytes(0, blocks->data + end, trailer->unlinked.size - sizeof *trailer).low;
    }
    weir_lock_acquire(&bins->lock);
    uint64_t offset = bins->file_size;
    bins->file_size += blocks->count;
    for (size_t end = blocks->count; end;) {
        block_trailer *trailer = trailer_before(blocks->data + end);
        scratch_bin *bin = &bins->bins[trailer->unlinked.bin];
        size_t size = trailer->unlinked.size;
        end -= size;
        bin->hash += trailer->unlinked.hash;
        trailer->previous = bin->newest;
        bin->newest = (block_place){offset + end, size};
        bin->bytes += size;
    }
    weir_lock_release(&bins->lock);
    return offset;
}

weir_status weir_bins_flush(bin_writer *writer, weir_error *error) {
    scratch_bins *bins = writer->bins;
    weir_status status;
    if (writer->failed) {
        status = WEIR_OUT_OF_MEMORY(error);
    } else {
        uint64_t offset = link_blocks(bins, &writer->blocks);
        status = weir_file_write(bins->file, offset, writer->blocks.data, writer->blocks.count, error);
        weir_error_name(error, status, bins->baker->scratch_beside);
    }
    weir_free(&bins->baker->heap, writer->blocks.data);
    *writer = (bin_writer){.bins = bins};
    return status;
}

/* Appends the block at `place`, which then moves to the previous one. */
static weir_status read_block(const scratch_bins *bins, block_place *place, byte_array *bytes, weir_error *error) {
    if (!WEIR_RESERVE(&bins->baker->heap, bytes, place->size))
        return WEIR_OUT_OF_MEMORY(error);
    uint8_t *block = bytes->data + bytes->count;
    WEIR_TRY(weir_error_name(error, weir_file_read(bins->file, place->offset, block, place->size, error),
                             bins->baker->scratch_beside));
    bytes->count += place->size - sizeof(block_trailer);
    *place = trailer_before(block + place->size)->previous;
    return WEIR_OK;
}

weir_status weir_bins_load(const scratch_bins *bins, size_t bin, byte_array *bytes, weir_error *error) {
    if (!WEIR_RESERVE(&bins->baker->heap, bytes, bins->bins[bin].bytes + 1))
        return WEIR_OUT_OF_MEMORY(error);
    for (block_place place = bins->bins[bin].newest; place.size;)
        WEIR_TRY(read_block(bins, &place, bytes, error));
    return WEIR_OK;
}

bool weir_bins_check(const scratch_bins *bins, size_t bin) {
    byte_array bytes = {0};
    scratch_bin left = bins->bins[bin];
    while (left.newest.size >= sizeof(block_trailer) && left.newest.size <= left.bytes &&
           left.newest.size % 8 == 0) {
        bytes.count = 0;
        if (read_block(bins, &left.newest, &bytes, NULL) != WEIR_OK)
            break;
        left.bytes -= bytes.count + sizeof(block_trailer);
        left.hash -= weir_hash_bytes(0, bytes.data, bytes.count).low;
    }
    weir_free(&bins->baker->heap, bytes.data);
    return !left.newest.size && !left.bytes && !left.hash;
}

weir_status weir_bins_visit(const scratch_bins *bins, size_t bin, block_visitor visit, void *context,
                            weir_error *error) {
    byte_array bytes = {0};
    weir_status status = WEIR_OK;
    for (block_place place = bins->bins[bin].newest; status == WEIR_OK && place.size; bytes.count = 0) {
        status = read_block(bins, &place, &bytes, error);
        if (status == WEIR_OK)
            status = visit(context, bytes.data, bytes.count, error);
    }
    weir_free(&bins->baker->heap, bytes.data);
    return status;
}
