// Finds and filters a virtual texture's texels. Any back end can use it, after defining:
//
//     uint weir_table(uint word)      a word of the page tables
//     float weir_anisotropy()         1 to 4
//     float weir_pixel_scale()        what a pixel's footprint is multiplied by; usually 1
//     void weir_report(uint word)     records that the page with that table word is wanted
//     vec4 weir_fetch(uint slab, uvec2 slot, vec2 texel, bool srgb)
//         the linear value at `texel` of a slot's 136 by 136, filtered bilinearly

const uint WEIR_PAGE_CONTENT = 128u, WEIR_PAGE_SIDE = 136u, WEIR_TABLE_HEAD = 4u;
const float WEIR_PAGE_BORDER = 4.0;
const float WEIR_LONGEST_STRETCH = 7.0; // in texels; any longer would leave the border

float weir_wrap(float at, uint mode) {
    return mode == 0u ? fract(at) : mode == 1u ? clamp(at, 0.0, 1.0) : 1.0 - abs(fract(at * 0.5) * 2.0 - 1.0);
}

uvec2 weir_level_size(uvec2 size, uint level) {
    return max(size >> level, 1u);
}

// A texture's header, and the footprint of one pixel on it.
struct weir_lookup {
    uint handle, tail_entry, paged_levels;
    uvec2 size;
    bool srgb;
    vec2 uv, major;
    float ratio;
};

// `word` is where the level's page is in the tables, or 0 for a level of the tail.
vec4 weir_sample_level(weir_lookup at, uint level, out uint word) {
    uvec2 size = weir_level_size(at.size, level), last = (size - 1u) / WEIR_PAGE_CONTENT;
    uvec2 page = min(uvec2(at.uv * vec2(size)) / WEIR_PAGE_CONTENT, last);
    word = at.handle + weir_table(at.handle + WEIR_TABLE_HEAD + level) + page.y * (last.x + 1u) + page.x;
    word = level < at.paged_levels ? word : 0u;

    // The entry names the nearest resident ancestor, or else the tail stands in. Word 0 holds 0.
    uint entry = weir_table(word);
    bool in_tail = entry == 0u;
    uint resident = in_tail ? max(level, at.paged_levels) : (entry & 31u) - 1u;
    uint in_page = weir_table(at.handle + WEIR_TABLE_HEAD + resident);
    size = weir_level_size(at.size, resident);
    page = min(page >> (resident - level), (size - 1u) / WEIR_PAGE_CONTENT);
    vec2 origin = in_tail ? vec2(in_page & 0xffffu, in_page >> 16) : -vec2(page * WEIR_PAGE_CONTENT);
    entry = in_tail ? at.tail_entry : entry;

    vec2 stretch = at.major * vec2(size);
    stretch *= min(WEIR_LONGEST_STRETCH / max(length(stretch), 1e-6), 1.0);
    vec2 texel = at.uv * vec2(size) + origin + WEIR_PAGE_BORDER;

    // The taps are placed here, as a driver's own anisotropy may follow the coordinates of neighbouring pixels,
    // which jump at a page's edge. Mesa's lavapipe does, whatever gradients it is given.
    float taps = ceil(at.ratio - 0.25), tap = 0.0;
    vec2 step = stretch * (1.0 - 1.0 / at.ratio) / max(taps - 1.0, 1.0);
    vec4 sum = vec4(0.0);
    do {
        sum += float(tap < taps) * weir_fetch(entry >> 18, uvec2(entry >> 5 & 31u, entry >> 10 & 255u),
                                              texel + step * (tap - 0.5 * (taps - 1.0)), at.srgb);
    } while (++tap < taps);
    return sum / taps;
}

// `dx` and `dy` are the screen-space derivatives of `uv`. Colours come back linear.
vec4 weir_sample_grad(uint handle, vec2 uv, vec2 dx, vec2 dy) {
    dx *= weir_pixel_scale();
    dy *= weir_pixel_scale();
    uvec2 size = uvec2(weir_table(handle), weir_table(handle + 1u));
    uint flags = weir_table(handle + 2u), coarsest = (flags >> 8 & 255u) - 1u;
    float along_x = length(dx * vec2(size)), along_y = length(dy * vec2(size)), longest = max(along_x, along_y);
    float ratio = clamp(longest / max(min(along_x, along_y), 1.0), 1.0, weir_anisotropy());
    weir_lookup at = weir_lookup(handle, weir_table(handle + 3u), flags >> 16, size, (flags & 16u) != 0u,
                                 vec2(weir_wrap(uv.x, flags & 3u), weir_wrap(uv.y, flags >> 2 & 3u)),
                                 along_x > along_y ? dx : dy, ratio);

    float lod = min(log2(max(longest / ratio, 1.0)), float(coarsest));
    uint level = min(uint(lod), coarsest), word;
    vec4 value = weir_sample_level(at, level, word);
    if (word != 0u)
        weir_report(word);
    if (lod > float(level))
        value = mix(value, weir_sample_level(at, min(level + 1u, coarsest), word), lod - float(level));
    return value;
}

vec4 weir_sample(uint handle, vec2 uv) {
    return weir_sample_grad(handle, uv, dFdx(uv), dFdy(uv));
}
