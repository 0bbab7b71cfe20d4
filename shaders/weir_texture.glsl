// Finds and filters a virtual texture's texels. Any back end can use it, after defining:
//
//     uint weir_table(uint word)      a word of the page tables
//     float weir_anisotropy()         1 to 4
//     void weir_report(uint word)     records that the page with that table word is wanted
//     vec4 weir_fetch(uint slab, uvec2 slot, vec2 texel, vec2 stretch, float ratio, bool srgb)
//         the filtered, linear value at `texel` of a slot's 136 by 136, over a footprint `stretch` long that is
//         `ratio` times longer than wide
//
// Loops test last, since software devices run a body once more for a test that comes first.

const uint WEIR_PAGE_CONTENT = 128u, WEIR_PAGE_SIDE = 136u, WEIR_TABLE_HEAD = 4u;
const float WEIR_PAGE_BORDER = 4.0;
const float WEIR_LONGEST_STRETCH = 7.0; // in texels; any longer would leave the border

float weir_wrap(float at, uint mode) {
    return mode == 0u ? fract(at) : mode == 1u ? clamp(at, 0.0, 1.0) : 1.0 - abs(fract(at * 0.5) * 2.0 - 1.0);
}

uvec2 weir_level_size(uvec2 size, uint level) {
    return max(size >> level, 1u);
}

// `dx` and `dy` are the screen-space derivatives of `uv`. Colours come back linear.
vec4 weir_sample_grad(uint handle, vec2 uv, vec2 dx, vec2 dy) {
    uvec2 size = uvec2(weir_table(handle), weir_table(handle + 1u));
    uint flags = weir_table(handle + 2u), tail_entry = weir_table(handle + 3u);
    uint levels = flags >> 8 & 255u, paged_levels = flags >> 16;
    uv = vec2(weir_wrap(uv.x, flags & 3u), weir_wrap(uv.y, flags >> 2 & 3u));

    float along_x = length(dx * vec2(size)), along_y = length(dy * vec2(size)), longest = max(along_x, along_y);
    vec2 major = along_x > along_y ? dx : dy;
    float ratio = clamp(longest / max(min(along_x, along_y), 1.0), 1.0, weir_anisotropy());
    float lod = clamp(log2(max(longest / ratio, 1.0)), 0.0, float(levels - 1u));

    uint finest = min(uint(lod), levels - 1u), level = finest, wanted = 0u;
    float weight = 1.0 - (lod - float(finest));
    vec4 sum = vec4(0.0);
    do {
        uvec2 level_size = weir_level_size(size, level), last = (level_size - 1u) / WEIR_PAGE_CONTENT;
        uvec2 page = min(uvec2(uv * vec2(level_size)) / WEIR_PAGE_CONTENT, last);
        bool paged = level < paged_levels;
        uint word = handle + weir_table(handle + WEIR_TABLE_HEAD + level) + page.y * (last.x + 1u) + page.x;
        uint entry = weir_table(paged ? word : handle);
        wanted = paged && level == finest ? word : wanted;

        // The entry names the nearest resident ancestor, or else the tail stands in.
        bool in_tail = !paged || entry == 0u;
        uint resident = in_tail ? max(level, paged_levels) : (entry & 31u) - 1u;
        uint in_page = weir_table(handle + WEIR_TABLE_HEAD + resident);
        level_size = weir_level_size(size, resident);
        page = min(page >> (resident - level), (level_size - 1u) / WEIR_PAGE_CONTENT);
        vec2 origin = in_tail ? vec2(in_page & 0xffffu, in_page >> 16) : -vec2(page * WEIR_PAGE_CONTENT);
        entry = in_tail ? tail_entry : entry;

        vec2 stretch = major * vec2(level_size);
        stretch *= min(WEIR_LONGEST_STRETCH / max(length(stretch), 1e-6), 1.0);
        sum += weight * weir_fetch(entry >> 18, uvec2(entry >> 5 & 31u, entry >> 10 & 255u),
                                   uv * vec2(level_size) + origin + WEIR_PAGE_BORDER, stretch, ratio, (flags & 16u) != 0u);
        weight = level == finest ? 1.0 - weight : 0.0;
        level++;
    } while (weight > 0.0 && level < levels);
    if (wanted != 0u)
        weir_report(wanted);
    return sum;
}

vec4 weir_sample(uint handle, vec2 uv) {
    return weir_sample_grad(handle, uv, dFdx(uv), dFdy(uv));
}
