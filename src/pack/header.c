/* A pack's header: its fields, and the checks that a hostile one must pass before anything is allocated for it. */
#include "base/signatures.h"
#include "pack/format.h"
#include "texture/table.h"

static const uint8_t MAGIC[8] = {0x89, 'W', 'E', 'I', 'R', '\r', '\n', 0x1a};

enum { HASHED_BYTES = WEIR_HEADER_BYTES - sizeof(weir_hash) };

bool weir_pack_recognise(const void *start, size_t size) {
    return size && memcmp(start, MAGIC, WEIR_MIN(size, sizeof MAGIC)) == 0;
}

void weir_extent_fields(weir_fields *fields, weir_extent *extent) {
    WEIR_FIELD(fields, extent->offset);
    WEIR_FIELD(fields, extent->stored);
    WEIR_FIELD(fields, extent->raw);
    weir_field_hash(fields, &extent->hash);
}

void weir_page_extent_fields(weir_fields *fields, weir_extent *extent) {
    enum { TAG_SHIFT = 24 };
    extent->raw |= (uint32_t)extent->codec_tag << TAG_SHIFT;
    weir_extent_fields(fields, extent);
    extent->codec_tag = (uint8_t)(extent->raw >> TAG_SHIFT);
    extent->raw &= (1u << TAG_SHIFT) - 1;
}

void weir_lattice_fields(weir_fields *fields, weir_lattice *lattice) {
    WEIR_FIELD(fields, lattice->origin);
    WEIR_FIELD(fields, lattice->step);
    WEIR_FIELD(fields, lattice->size);
}

bool weir_lattice_is_valid(const weir_lattice *lattice) {
    return vec3_finite(VEC3(lattice->origin)) && isfinite(lattice->step) && lattice->step > 0 &&
           (lattice->size[0] | lattice->size[1] | lattice->size[2]) >> WEIR_LATTICE_BITS == 0;
}

static void count_pages_by_pool(weir_header *header) {
    weir_pack_info *info = &header->info;
    memset(info->format_pages, 0, sizeof info->format_pages);
    memset(info->pinned_pages, 0, sizeof info->pinned_pages);
    for (int form = 0; form < WEIR_FORM_COUNT; form++) {
        weir_format pool = weir_form_describe(form)->pool;
        info->format_pages[pool] += header->form_pages[form];
        info->pinned_pages[pool] += header->pinned_pages[form];
        if (form >= WEIR_VERSION_1_FORMS)
            info->later_form_pins[form - WEIR_VERSION_1_FORMS] = header->pinned_pages[form];
    }
    info->format_pages[WEIR_FORMAT_BC7] -= header->exact_pages;
    info->format_pages[WEIR_FORMAT_RGBA8] += header->exact_pages;
}

static void version_2_fields(weir_fields *fields, weir_header *header) {
    enum { MOST_FORMS = WEIR_VERSION_1_FORMS + WEIR_COUNT(header->info.later_form_pins) };
    _Static_assert((int)WEIR_FORM_COUNT <= MOST_FORMS, "the header has room for every form");
    uint32_t *counts[] = {&header->unpinned_root_pages, &header->joins, &header->flat_materials,
                          &header->port_lists,          &header->ports, &header->exact_pages,
                          &header->info.joint_materials};
    for (size_t i = 0; i < WEIR_COUNT(counts); i++)
        WEIR_FIELD(fields, *counts[i]);
    WEIR_FIELD(fields, header->info.joint_bits);
    WEIR_FIELD(fields, header->info.joint_psnr);
    for (size_t form = WEIR_VERSION_1_FORMS; form < WEIR_FORM_COUNT; form++) {
        WEIR_FIELD(fields, header->form_pages[form]);
        WEIR_FIELD(fields, header->pinned_pages[form]);
    }
    weir_fields_skip(fields, (MOST_FORMS - WEIR_FORM_COUNT) * 2 * sizeof(uint32_t));
    WEIR_FIELD(fields, header->info.geometry_bytes);
    WEIR_FIELD(fields, header->info.texture_bytes);
    WEIR_FIELD(fields, header->info.compact_psnr);
}

/* Version 1 does not say so, but only its images are unlit pairs of triangles, in one plane, from the origin. */
static bool has_stacked_images(const weir_header *header) {
    const weir_pack_info *info = &header->info;
    return info->assets > 1 && info->nodes == info->assets + 1 && info->triangles == 2 * (uint64_t)info->assets &&
           info->unlit && vec3_length(VEC3(info->low)) == 0 && info->high[2] == 0;
}

/* Also fills the parts of `info` that follow from the fields. */
static void header_fields(weir_fields *fields, weir_header *header) {
    weir_pack_info *info = &header->info;
    uint32_t flags =
        info->image | (uint32_t)info->compact << 1 | (uint32_t)info->even_colors << 2 | info->image_set << 3;
    weir_fields_skip(fields, sizeof MAGIC);
    WEIR_FIELD(fields, info->version);
    WEIR_FIELD(fields, flags);
    WEIR_FIELD(fields, info->bytes);
    WEIR_FIELD(fields, info->triangles);
    uint32_t *counts[] = {&info->up_axis,   &info->assets,   &info->nodes, &info->meshes,
                          &info->materials, &info->textures, &info->pages, &info->table_words};
    for (size_t i = 0; i < WEIR_COUNT(counts); i++)
        WEIR_FIELD(fields, *counts[i]);
    for (size_t form = 0; form < WEIR_VERSION_1_FORMS; form++)
        WEIR_FIELD(fields, header->form_pages[form]);
    for (size_t form = 0; form < WEIR_VERSION_1_FORMS; form++)
        WEIR_FIELD(fields, header->pinned_pages[form]);
    WEIR_FIELD(fields, info->low);
    WEIR_FIELD(fields, info->high);
    WEIR_FIELD(fields, info->quantisation_error);
    weir_extent_fields(fields, &header->catalog);
    weir_lattice_fields(fields, &header->preview_lattice);
    WEIR_FIELD(fields, header->preview_flags);
    WEIR_FIELD(fields, header->preview_glow);
    WEIR_FIELD(fields, header->preview_pages);
    for (size_t i = 0; i < WEIR_PREVIEW_PAGES; i++)
        weir_page_extent_fields(fields, &header->preview[i]);
    WEIR_FIELD(fields, info->levels.count);
    WEIR_FIELD(fields, info->levels.ends);
    if (info->version > 1)
        version_2_fields(fields, header);
    info->levels.bytes = info->bytes;
    info->image = flags & 1;
    info->compact = flags & 2;
    info->even_colors = flags & 4;
    info->unlit = header->preview_flags & WEIR_MATERIAL_UNLIT;
    info->image_set = WEIR_MIN(flags >> 3 & 3, WEIR_IMAGES_STACKED);
    if (info->version == 1 && fields->from)
        info->image_set = has_stacked_images(header) ? WEIR_IMAGES_STACKED : WEIR_IMAGES_NONE;
    info->first_picture_bytes = header->catalog.offset;
    count_pages_by_pool(header);
}

void weir_header_write(weir_header *header, uint8_t bytes[WEIR_HEADER_BYTES]) {
    memset(bytes, 0, WEIR_HEADER_BYTES);
    memcpy(bytes, MAGIC, sizeof MAGIC);
    weir_fields fields = weir_fields_write(bytes, WEIR_HEADER_BYTES);
    header_fields(&fields, header);
    weir_hash hash = weir_hash_bytes(WEIR_SEED_HEADER, bytes, HASHED_BYTES);
    fields.at = HASHED_BYTES;
    weir_field_hash(&fields, &hash);
}

static weir_status check_limits(const weir_header *header, weir_error *error) {
    const weir_pack_info *info = &header->info;
    const weir_extent *catalog = &header->catalog;
    if (catalog->raw > WEIR_MAX_CATALOG_BYTES || !weir_catalog_may_shrink(catalog->raw, catalog->stored))
        return WEIR_FAIL(error, WEIR_UNSUPPORTED,
                         "its catalog unpacks from %u to %u bytes, and the limit is %d MiB, or %d MiB more than %d "
                         "times as many",
                         catalog->stored, catalog->raw, WEIR_MAX_CATALOG_BYTES >> 20,
                         WEIR_SMALL_CATALOG_BYTES >> 20, WEIR_MAX_CATALOG_RATIO);
    for (int form = 0; form < WEIR_FORM_COUNT; form++)
        if (header->form_pages[form] > WEIR_MAX_PAGES)
            return WEIR_FAIL(error, WEIR_UNSUPPORTED, "it has %u %s pages, and the limit is %d",
                             header->form_pages[form], weir_form_describe(form)->name, WEIR_MAX_PAGES);
    if (info->table_words >= WEIR_TABLE_MAX_WORDS)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "its page tables take %u words, and the limit is %d",
                         info->table_words, WEIR_TABLE_MAX_WORDS - 1);
    return WEIR_OK;
}

static bool preview_is_valid(const weir_header *header) {
    uint64_t end = header->catalog.offset;
    bool valid = weir_lattice_is_valid(&header->preview_lattice) && isfinite(header->preview_glow) &&
                 !(header->preview_flags & ~(uint32_t)WEIR_STORED_MATERIAL_FLAGS) &&
                 header->preview_pages <= WEIR_PREVIEW_PAGES &&
                 header->preview_pages <= header->pinned_pages[WEIR_FORM_GEOMETRY] && end >= WEIR_HEADER_BYTES &&
                 end <= WEIR_FIRST_PICTURE_BYTES;
    for (uint32_t i = 0; valid && i < header->preview_pages; i++) {
        const weir_extent *page = &header->preview[i];
        valid = page->offset >= WEIR_HEADER_BYTES && page->offset <= end && page->stored <= end - page->offset;
    }
    return valid;
}

/* No record of the catalog that the header counts is smaller than an extent, but for ports and their lists. */
static bool counts_are_valid(const weir_header *header) {
    const weir_pack_info *info = &header->info;
    for (int form = 0; form < WEIR_FORM_COUNT; form++)
        if (header->pinned_pages[form] > header->form_pages[form])
            return false;
    uint64_t records = (uint64_t)info->nodes + info->meshes + info->materials + info->textures + header->joins +
                       header->flat_materials + weir_index_parts(header);
    uint64_t words = (uint64_t)header->port_lists + header->ports;
    return info->assets < info->nodes && header->exact_pages <= header->form_pages[WEIR_FORM_BC7] &&
           isfinite(info->joint_bits) && isfinite(info->joint_psnr) && isfinite(info->compact_psnr) &&
           records * WEIR_EXTENT_BYTES + words * sizeof(uint32_t) <= header->catalog.raw &&
           header->unpinned_root_pages <=
               header->form_pages[WEIR_FORM_GEOMETRY] - header->pinned_pages[WEIR_FORM_GEOMETRY] &&
           header->catalog.stored <= header->catalog.raw && weir_least_bytes(header) <= info->bytes;
}

static bool levels_are_valid(const weir_levels *levels) {
    bool valid = levels->count <= WEIR_MAX_DETAIL_LEVELS;
    for (uint32_t i = 0; valid && i < levels->count; i++)
        valid = levels->ends[i] <= (i + 1 < levels->count ? levels->ends[i + 1] : levels->bytes);
    return valid;
}

static const char *find_invalid_part(const weir_header *header) {
    const weir_pack_info *info = &header->info;
    if (!info->version)
        return "its version";
    if (info->up_axis > 2 || !vec3_finite(VEC3(info->low)) || !vec3_finite(VEC3(info->high)) ||
        !isfinite(info->quantisation_error))
        return "the scene's place";
    if (!preview_is_valid(header))
        return "the preview";
    if (!counts_are_valid(header))
        return "a count";
    return levels_are_valid(&info->levels) ? NULL : "the list of levels";
}

weir_status weir_header_read(const uint8_t *bytes, size_t size, weir_header *header, weir_error *error) {
    if (size >= sizeof WEIR_WORK_MAGIC - 1 && memcmp(bytes, WEIR_WORK_MAGIC, sizeof WEIR_WORK_MAGIC - 1) == 0)
        return WEIR_FAIL(error, WEIR_DAMAGED,
                         "not a Weir pack, but a bake's shard or saved work; `weir merge` makes a pack of shards");
    if (!weir_pack_recognise(bytes, size)) {
        weir_error cause;
        if (weir_refuse_other_format(bytes, size, &cause) != WEIR_OK)
            return WEIR_FAIL(error, WEIR_DAMAGED, "not a Weir pack: %s", cause.message);
        return WEIR_FAIL(error, WEIR_DAMAGED, "not a Weir pack");
    }
    *header = (weir_header){0};
    weir_fields fields = weir_fields_read(bytes, size);
    header_fields(&fields, header);
    if (header->info.version > WEIR_PACK_VERSION)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "the pack has format version %u, and this Weir reads up to %d",
                         header->info.version, WEIR_PACK_VERSION);
    if (size < WEIR_HEADER_BYTES)
        return WEIR_FAIL(error, WEIR_TRUNCATED, "truncated: the file ends inside the pack's header");
    weir_hash hash = {0};
    fields.at = HASHED_BYTES;
    weir_field_hash(&fields, &hash);
    if (!weir_hash_equal(hash, weir_hash_bytes(WEIR_SEED_HEADER, bytes, HASHED_BYTES)))
        return WEIR_FAIL(error, WEIR_DAMAGED, "the header is damaged: its hash is wrong");
    WEIR_TRY(check_limits(header, error));
    const char *invalid = find_invalid_part(header);
    return invalid ? WEIR_FAIL(error, WEIR_DAMAGED, "the header is damaged: %s is unsound", invalid) : WEIR_OK;
}
