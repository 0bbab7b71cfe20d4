/* Room for page tables. All of them share one device buffer, which is reserved from the budget, as the feedback
 * buffer is. Ranges of it are handed out first fit. texture/table.h has what is in a table. */
#include "stream/layout.h"
#include "stream/state.h"

/* All of a pack's base tables, or one fork, or with no pack some joint records. */
typedef struct table_range {
    weir_table_ref owner; /* of a pack's, without a texture */
    uint32_t size;
} table_range;

/* Sizes are in words. */
struct page_tables {
    weir_table buffer;
    WEIR_ARRAY(table_range) ranges; /* by first word */
    uint32_t wanted_size;           /* of a larger buffer that the budget is making room for, or 0 */
    uint32_t retiring_size;         /* of the last buffer, while frames in flight may use it, or 0 */
    uint64_t retiring_frame;        /* the last of those */
};

static weir_status reserve(weir_stream *stream, uint32_t wanted_size, weir_error *error) {
    struct page_tables *tables = stream->tables;
    uint64_t words = (uint64_t)WEIR_FEEDBACK_WORDS + tables->buffer.size + tables->retiring_size + wanted_size;
    WEIR_TRY(weir_residency_reserve(stream->residency, words * sizeof(uint32_t), error));
    tables->wanted_size = wanted_size;
    return WEIR_OK;
}

weir_status weir_page_tables_create(weir_stream *stream, weir_error *error) {
    stream->tables = weir_alloc(&stream->heap, 1, sizeof *stream->tables);
    if (!stream->tables || !weir_table_resize(&stream->heap, &stream->tables->buffer, WEIR_TABLE_STEP))
        return WEIR_OUT_OF_MEMORY(error);
    return reserve(stream, 0, error);
}

void weir_page_tables_destroy(weir_stream *stream) {
    if (!stream->tables)
        return;
    weir_table_free(&stream->heap, &stream->tables->buffer);
    weir_free(&stream->heap, stream->tables->ranges.data);
    weir_free(&stream->heap, stream->tables);
}

weir_table *weir_stream_table(weir_stream *stream) {
    return &stream->tables->buffer;
}

const uint32_t *weir_page_tables_words(const weir_stream *stream) {
    return stream->tables->buffer.words;
}

bool weir_page_tables_exist(const weir_stream *stream) {
    return stream->tables->ranges.count != 0;
}

/* Makes the buffer of `wanted_size`. WEIR_NOT_READY until the budget holds the old one and the new together. */
static weir_status replace_buffer(weir_stream *stream, weir_error *error) {
    struct page_tables *tables = stream->tables;
    weir_residency_stats stats;
    weir_residency_get_stats(stream->residency, &stats);
    if (!stats.within_budget)
        return WEIR_NOT_READY;
    uint32_t old_size = tables->buffer.size;
    bool made = weir_table_resize(&stream->heap, &tables->buffer, tables->wanted_size);
    tables->retiring_size = made ? old_size : 0;
    tables->retiring_frame = stream->frame;
    WEIR_TRY(reserve(stream, 0, error));
    return made ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
}

static weir_status grow(weir_stream *stream, uint64_t words, weir_error *error) {
    struct page_tables *tables = stream->tables;
    if (words > WEIR_TABLE_MAX_WORDS)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "the open packs have more than %d texture pages",
                         WEIR_TABLE_MAX_WORDS);
    if (tables->retiring_size)
        return WEIR_NOT_READY;
    /* Room to spare, if the budget has it, saves doing this for every pack. */
    uint32_t least = weir_layout_table_size(words);
    uint32_t ample = WEIR_CLAMP(tables->buffer.size * 2, least, (uint32_t)WEIR_TABLE_MAX_WORDS);
    if (tables->wanted_size < least && reserve(stream, ample, NULL) != WEIR_OK)
        WEIR_TRY(reserve(stream, least, error));
    return replace_buffer(stream, error);
}

void weir_page_tables_retire(weir_stream *stream, uint64_t finished_frame) {
    if (stream->tables->retiring_size && finished_frame >= stream->tables->retiring_frame) {
        stream->tables->retiring_size = 0;
        reserve(stream, 0, NULL);
    }
}

static uint64_t end_of(const table_range *range) {
    return (uint64_t)range->owner.first_word + range->size;
}

/* Tables never move, so the buffer shrinks to the end of the last, if the budget has room to do so at once. */
void weir_page_tables_trim(weir_stream *stream) {
    struct page_tables *tables = stream->tables;
    size_t count = tables->ranges.count;
    WEIR_TRIM(&stream->heap, &tables->ranges, count);
    uint32_t size = weir_layout_table_size(count ? end_of(&tables->ranges.data[count - 1]) : WEIR_FIRST_TABLE_WORD);
    if (size > tables->buffer.size / 2 || tables->wanted_size || tables->retiring_size)
        return;
    if (reserve(stream, size, NULL) == WEIR_OK && replace_buffer(stream, NULL) == WEIR_NOT_READY)
        reserve(stream, 0, NULL);
}

/* Sets the owner's first word. */
static weir_status take_range(weir_stream *stream, weir_table_ref *owner, uint32_t size, weir_error *error) {
    struct page_tables *tables = stream->tables;
    size_t at = 0, count = tables->ranges.count;
    uint64_t first = WEIR_FIRST_TABLE_WORD;
    for (; at < count && tables->ranges.data[at].owner.first_word - first < size; at++)
        first = end_of(&tables->ranges.data[at]);
    if (first + size > tables->buffer.size)
        WEIR_TRY(grow(stream, first + size, error));
    if (!WEIR_RESERVE(&stream->heap, &tables->ranges, 1))
        return WEIR_OUT_OF_MEMORY(error);
    table_range *ranges = tables->ranges.data;
    memmove(ranges + at + 1, ranges + at, (count - at) * sizeof *ranges);
    tables->ranges.count++;
    owner->first_word = (uint32_t)first;
    ranges[at] = (table_range){*owner, size};
    return WEIR_OK;
}

weir_status weir_page_tables_take(weir_stream *stream, uint32_t size, uint32_t *first_word) {
    weir_table_ref owner = {0};
    weir_status status = take_range(stream, &owner, size, NULL);
    *first_word = owner.first_word;
    return status;
}

/* An owner that was still waiting gives up the room being made for it. Another that waits asks again. */
void weir_page_tables_release(weir_stream *stream, uint32_t first_word, bool was_waiting) {
    struct page_tables *tables = stream->tables;
    size_t kept = 0;
    for (size_t i = 0; i < tables->ranges.count; i++)
        if (tables->ranges.data[i].owner.first_word != first_word)
            tables->ranges.data[kept++] = tables->ranges.data[i];
    tables->ranges.count = kept;
    if (was_waiting)
        reserve(stream, 0, NULL);
}

weir_table_ref weir_base_table(weir_open_pack *pack, const weir_texture *texture) {
    return (weir_table_ref){.pack = pack, .texture = texture, .first_word = pack->first_word + texture->first_word};
}

/* Also turns the texture numbers of the pack's materials into handles. */
weir_status weir_page_tables_add_pack(weir_open_pack *pack, weir_error *error) {
    const weir_pack_info *info = &pack->reader.header.info;
    if (!info->textures)
        return WEIR_OK;
    weir_table_ref owner = {.pack = pack};
    WEIR_TRY(take_range(pack->stream, &owner, info->table_words, error));
    pack->first_word = owner.first_word;

    weir_catalog *catalog = &pack->reader.catalog;
    for (const weir_texture *texture = catalog->textures; texture < catalog->textures + info->textures; texture++)
        weir_table_start(weir_stream_table(pack->stream), weir_base_table(pack, texture).first_word, &texture->info,
                         &texture->pyramid, texture->tail_blocks, texture->tags);
    for (weir_material *material = catalog->materials; material < catalog->materials + info->materials;
         material++) {
        for (size_t kind = 0; kind < WEIR_ALL_MAPS; kind++) {
            weir_material_map *map = weir_map_of(material, kind);
            if (map->texture)
                map->texture = weir_base_table(pack, &catalog->textures[map->texture - 1]).first_word;
        }
    }
    return WEIR_OK;
}

void weir_page_tables_flag_picture(weir_open_pack *pack) {
    const weir_pack_info *info = &pack->reader.header.info;
    if (!pack->first_word || !pack->instance_count || !(info->image || info->image_set))
        return;
    for (uint32_t i = 0; i < info->textures; i++) {
        uint32_t at = pack->first_word + pack->reader.catalog.textures[i].first_word + WEIR_TABLE_FLAGS;
        uint32_t flags = weir_page_tables_words(pack->stream)[at] | WEIR_TABLE_PICTURE;
        /* They are flagged together, at the first of perhaps many instances. */
        if (flags == weir_page_tables_words(pack->stream)[at])
            return;
        weir_table_set_words(weir_stream_table(pack->stream), at, &flags, 1);
    }
}

void weir_page_tables_remove_pack(weir_open_pack *pack) {
    weir_page_tables_release(pack->stream, pack->first_word, pack->stage == AWAITING_TABLE);
}

/* Until feedback tells, a fork is taken to be sampled wherever its base was, and afterwards the other way round. */
weir_status weir_table_fork(weir_table_ref *fork, weir_error *error) {
    weir_stream *stream = fork->pack->stream;
    uint32_t size = weir_table_size(&fork->texture->pyramid);
    uint32_t base = weir_base_table(fork->pack, fork->texture).first_word;
    WEIR_TRY(take_range(stream, fork, size, error));
    weir_table_set_words(weir_stream_table(stream), fork->first_word, weir_page_tables_words(stream) + base, size);
    weir_feedback_copy(stream, base, fork->first_word);
    return WEIR_OK;
}

void weir_table_release_fork(const weir_table_ref *fork) {
    weir_stream *stream = fork->pack->stream;
    if (fork->first_word) {
        weir_feedback_copy(stream, fork->first_word, weir_base_table(fork->pack, fork->texture).first_word);
        weir_feedback_forget_table(stream, fork->first_word);
    }
    weir_page_tables_release(stream, fork->first_word, !fork->first_word);
}

weir_table_ref weir_table_at_word(const weir_stream *stream, uint32_t word) {
    const struct page_tables *tables = stream->tables;
    const table_range *range;
    FIND_LAST(range, tables->ranges.data, (uint32_t)tables->ranges.count, owner.first_word, word);
    if (!tables->ranges.count || word < range->owner.first_word || word >= end_of(range))
        return (weir_table_ref){0};
    if (range->owner.fork_user || !range->owner.pack)
        return range->owner;
    weir_open_pack *pack = range->owner.pack;
    const weir_texture *texture;
    FIND_LAST(texture, pack->reader.catalog.textures, pack->reader.header.info.textures, first_word,
              word - pack->first_word);
    return weir_base_table(pack, texture);
}
