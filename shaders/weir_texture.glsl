// Samples a virtual texture: translates through its page table to the nearest resident level, and filters
// trilinearly and anisotropically, or as the texture's own filters say. Any back end can use it, after defining:
//
//     uint weir_table(uint word)      a word of the page tables
//     float weir_anisotropy()         1 to 4
//     float weir_pixel_scale()        what a pixel's footprint is multiplied by; usually 1
//     void weir_report(uint word)     records that the page with that table word is wanted
//     vec4 weir_fetch(uint slab, uvec2 slot, vec2 texel, bool srgb)
//         the linear value at `texel` of a slot's 136 by 136, filtered bilinearly
//
// A back end whose layout declares WEIR_SAMPLES_JOINT, or atlases of BC4 or R8, also defines WEIR_JOINT, and includes
// weir_types.glsl first.

// A texture's handle is the first word of its table, which holds:
//
//     width, height
//     flags: the wrap modes of U and V in 2 bits each, sRGB in bit 4, a weir_magnify in bit 5, a weir_minify from
//         bit 6, the count of levels from bit 8, in bit 15 whether it is an image that is drawn by itself, and from
//         bit 16 the count of the levels that have pages, and so are not in the mip tail
//     the entry of the tail's page
//     a word for each level: where its entries start, from the handle; or its x and y in the tail's page, 16 bits each
//     an entry for each page
//
// An entry points at the page or its nearest resident ancestor, or is 0 for the tail. From its lowest bit it holds
// the level plus one (5 bits), the slot's column (5) and row (6), two flags, and the slab (14). The first flag says
// that the slot has no sRGB view. The second makes it a joint entry, whose other bits are a quarter of the word at
// which a record starts:
//
//     the entry of each of two planes, or 0; the first has a shift in place of its level
//     4 offsets of 16 bits, in sixteenths of an 8-bit step
//     for each plane and channel, the 8-bit weights of the plane's 4 latents, in units of 2^-(6 + shift)

const uint WEIR_PAGE_CONTENT = 128u, WEIR_PAGE_SIDE = 136u, WEIR_TABLE_HEAD = 4u;
const float WEIR_PAGE_BORDER = 4.0;
const float WEIR_LONGEST_STRETCH = 7.0; // in texels; any longer would leave the border

// As in weir_minify. The second does without mipmaps, from the level of 256 texels a side on. The finer levels of a
// large texture are still minified, or a distant surface would load them all.
const uint WEIR_MINIFY_LINEAR = 0u, WEIR_MINIFY_NEAREST = 1u, WEIR_MINIFY_NEAREST_MIPMAP_NEAREST = 2u;
const uint WEIR_UNMIPPED_LEVELS = 8u;

// The modes are repeat, clamp and mirror.
float weir_wrap(float coordinate, uint mode) {
    if (mode == 0u)
        return fract(coordinate);
    return mode == 1u ? clamp(coordinate, 0.0, 1.0) : 1.0 - abs(fract(coordinate * 0.5) * 2.0 - 1.0);
}

uvec2 weir_level_size(uvec2 size, uint level) {
    return max(size >> level, 1u);
}

// A texture's header, and the footprint of one pixel on it.
struct weir_lookup {
    uint handle, tail_entry, paged_levels;
    uvec2 size;
    bool srgb, nearest;
    vec2 uv;     // wrapped
    vec2 major;  // the footprint's long axis, in UV
    float ratio; // of anisotropy
    float lod;
    uint coarsest_level;
};

// Where a lookup falls in the nearest resident level.
struct weir_place {
    uint entry;
    vec2 level_size;
    vec2 texel; // of the slot
};

// `word` is where the level's page is in the tables, or 0 for a level of the tail.
weir_place weir_translate(weir_lookup lookup, uint level, out uint word) {
    uint level_words = lookup.handle + WEIR_TABLE_HEAD;
    uvec2 size = weir_level_size(lookup.size, level);
    uvec2 last_page = (size - 1u) / WEIR_PAGE_CONTENT;
    uvec2 page = min(uvec2(lookup.uv * vec2(size)) / WEIR_PAGE_CONTENT, last_page);
    word = lookup.handle + weir_table(level_words + level) + page.y * (last_page.x + 1u) + page.x;
    word = level < lookup.paged_levels ? word : 0u;

    // Find the level that is resident. Word 0 of the tables holds 0, so a level of the tail needs no branch.
    uint entry = weir_table(word);
    bool in_tail = entry == 0u;
    uint resident_level = in_tail ? max(level, lookup.paged_levels) : (entry & 31u) - 1u;
    uint place_in_tail = weir_table(level_words + resident_level);
    size = weir_level_size(lookup.size, resident_level);
    page = min(page >> (resident_level - level), (size - 1u) / WEIR_PAGE_CONTENT);
    vec2 level_origin = in_tail ? vec2(place_in_tail & 0xffffu, place_in_tail >> 16) : -vec2(page * WEIR_PAGE_CONTENT);
    entry = in_tail ? lookup.tail_entry : entry;
    return weir_place(entry, vec2(size), lookup.uv * vec2(size) + level_origin + WEIR_PAGE_BORDER);
}

const uint WEIR_ENTRY_NO_SRGB = 0x10000u, WEIR_ENTRY_JOINT = 0x20000u;

vec4 weir_tap(uint entry, vec2 texel, bool srgb) {
    return weir_fetch(entry >> 18, uvec2((entry >> 5) & 31u, (entry >> 10) & 63u), texel, srgb);
}

// Applies the curve that a slot's view could not.
vec4 weir_finish_taps(uint entry, vec4 value, bool srgb) {
#ifdef WEIR_JOINT
    if (srgb && (entry & (WEIR_ENTRY_NO_SRGB | WEIR_ENTRY_JOINT)) != 0u)
        return weir_from_srgb(value);
#endif
    return value;
}

// The mean of `taps` bilinear samples that are `spacing` apart.
vec4 weir_filter(uint entry, vec2 centre, vec2 spacing, float taps, bool nearest, bool srgb) {
    vec4 sum = vec4(0.0);
    float tap = 0.0;
    do {
        vec2 texel = centre + spacing * (tap - 0.5 * (taps - 1.0));
        // The factor makes a turn too many harmless; see weir_vulkan.glsl.
        sum += float(tap < taps) * weir_tap(entry, nearest ? floor(texel) + 0.5 : texel, srgb);
    } while (++tap < taps);
    return sum / taps;
}

// The planes of a joint page as last filtered. The other maps of its material find them here, and fetch no texel.
struct weir_latents {
    uint planes; // the first one's entry, without its shift
    vec4 footprint;
    vec4 first, second;
};

weir_latents weir_finer_latents = weir_latents(0u, vec4(-1.0), vec4(0.0), vec4(0.0));
weir_latents weir_coarser_latents = weir_latents(0u, vec4(-1.0), vec4(0.0), vec4(0.0));

#ifdef WEIR_JOINT
vec4 weir_signed_bytes(uint word) {
    return vec4(ivec4(uvec4(word) << uvec4(24u, 16u, 8u, 0u)) >> 24);
}

vec4 weir_weigh_latents(uint word, vec4 latents) {
    return latents * mat4(weir_signed_bytes(weir_table(word)), weir_signed_bytes(weir_table(word + 1u)),
                          weir_signed_bytes(weir_table(word + 2u)), weir_signed_bytes(weir_table(word + 3u)));
}

vec4 weir_filter_joint(uint entry, vec2 centre, vec2 spacing, float taps, inout weir_latents latents) {
    const float MIDDLE = 128.0 / 255.0;
    uint record = ((entry >> 5) & 2047u) << 2 | (entry >> 18) << 13;
    uint first = weir_table(record), second = weir_table(record + 1u);
    if (latents.planes != first >> 5 || latents.footprint != vec4(centre, spacing)) {
        latents.planes = first >> 5;
        latents.footprint = vec4(centre, spacing);
        latents.first = weir_filter(first, centre, spacing, taps, false, false) - MIDDLE;
        if (second != 0u)
            latents.second = weir_filter(second, centre, spacing, taps, false, false) - MIDDLE;
    }
    vec4 sum = weir_weigh_latents(record + 4u, latents.first);
    if (second != 0u)
        sum += weir_weigh_latents(record + 8u, latents.second);
    uvec2 pairs = uvec2(weir_table(record + 2u), weir_table(record + 3u));
    vec4 offsets = vec4(ivec4(pairs.xxyy << uvec4(16u, 0u, 16u, 0u)) >> 16) / (16.0 * 255.0);
    return clamp(offsets + sum / float(64u << (first & 7u)), 0.0, 1.0);
}
#endif

vec4 weir_sample_level(weir_lookup lookup, uint level, inout weir_latents latents, out uint word) {
    weir_place place = weir_translate(lookup, level, word);
    vec2 major_texels = lookup.major * place.level_size;
    major_texels *= min(WEIR_LONGEST_STRETCH / max(length(major_texels), 1e-6), 1.0);

    // The taps are placed here, as a driver's own anisotropy may follow the coordinates of neighbouring pixels,
    // which jump at a page's edge. Mesa's lavapipe does, whatever gradients it is given.
    float taps = ceil(lookup.ratio - 0.25);
    vec2 spacing = major_texels * (1.0 - 1.0 / lookup.ratio) / max(taps - 1.0, 1.0);
    vec4 value;
#ifdef WEIR_JOINT
    if ((place.entry & WEIR_ENTRY_JOINT) != 0u)
        value = weir_filter_joint(place.entry, place.texel, spacing, taps, latents);
    else
#endif
        value = weir_filter(place.entry, place.texel, spacing, taps, lookup.nearest, lookup.srgb);
    return weir_finish_taps(place.entry, value, lookup.srgb);
}

weir_lookup weir_look_up(uint handle, vec2 uv, vec2 dx, vec2 dy) {
    dx *= weir_pixel_scale();
    dy *= weir_pixel_scale();
    uint flags = weir_table(handle + 2u);
    uint coarsest_level = ((flags >> 8) & 127u) - 1u;
    uint minify = (flags >> 6) & 3u;
    if (minify == WEIR_MINIFY_NEAREST)
        coarsest_level -= min(coarsest_level, WEIR_UNMIPPED_LEVELS);
    weir_lookup lookup;
    lookup.handle = handle;
    lookup.tail_entry = weir_table(handle + 3u);
    lookup.paged_levels = flags >> 16;
    lookup.size = uvec2(weir_table(handle), weir_table(handle + 1u));
    lookup.srgb = (flags & 16u) != 0u;
    lookup.uv = vec2(weir_wrap(uv.x, flags & 3u), weir_wrap(uv.y, (flags >> 2) & 3u));

    // The footprint, in texels of the finest level.
    float along_x = length(dx * vec2(lookup.size));
    float along_y = length(dy * vec2(lookup.size));
    float longest = max(along_x, along_y);
    lookup.major = along_x > along_y ? dx : dy;
    lookup.ratio = clamp(longest / max(min(along_x, along_y), 1.0), 1.0, weir_anisotropy());
    lookup.nearest = longest > 1.0 ? minify != WEIR_MINIFY_LINEAR : (flags & 32u) != 0u;
    bool one_level = minify == WEIR_MINIFY_NEAREST || minify == WEIR_MINIFY_NEAREST_MIPMAP_NEAREST;
    lookup.ratio = minify == WEIR_MINIFY_NEAREST ? 1.0 : lookup.ratio;

    float lod = min(log2(max(longest / lookup.ratio, 1.0)), float(coarsest_level));
    lookup.lod = one_level ? floor(lod + 0.5) : lod;
    lookup.coarsest_level = coarsest_level;
    return lookup;
}

// `dx` and `dy` are the screen-space derivatives of `uv`. Colours come back linear.
vec4 weir_sample_grad(uint handle, vec2 uv, vec2 dx, vec2 dy) {
    weir_lookup lookup = weir_look_up(handle, uv, dx, dy);
    uint level = min(uint(lookup.lod), lookup.coarsest_level);
    uint word;
    vec4 value = weir_sample_level(lookup, level, weir_finer_latents, word);
    // Only the finer of the two levels is reported, as a page's ancestors are wanted with it.
    if (word != 0u)
        weir_report(word);
    float blend = lookup.lod - float(level);
    level = min(level + 1u, lookup.coarsest_level);
    if (blend > 0.0)
        value = mix(value, weir_sample_level(lookup, level, weir_coarser_latents, word), blend);
    return value;
}

// The maps of a material that share UVs, as weir_sample_grad gives them. A map whose handle is 0 gives ones.
struct weir_maps {
    vec4 base_color, metal_rough, normal, occlusion, emissive;
};

// `handles` are those of the first four. Maps that are coded together are filtered once for all of them.
weir_maps weir_sample_material(uvec4 handles, uint emissive_handle, vec2 uv) {
    vec2 dx = dFdx(uv), dy = dFdy(uv);
    weir_maps maps = weir_maps(vec4(1.0), vec4(1.0), vec4(1.0), vec4(1.0), vec4(1.0));
    if (handles.x != 0u)
        maps.base_color = weir_sample_grad(handles.x, uv, dx, dy);
    if (handles.y != 0u)
        maps.metal_rough = weir_sample_grad(handles.y, uv, dx, dy);
    if (handles.z != 0u)
        maps.normal = weir_sample_grad(handles.z, uv, dx, dy);
    if (handles.w == handles.y)
        maps.occlusion = maps.metal_rough;
    else if (handles.w != 0u)
        maps.occlusion = weir_sample_grad(handles.w, uv, dx, dy);
    if (emissive_handle != 0u)
        maps.emissive = weir_sample_grad(emissive_handle, uv, dx, dy);
    return maps;
}

// The Lanczos kernel of two lobes, up to a constant factor.
vec4 weir_lanczos(vec4 x) {
    vec4 angle = max(abs(x), 1e-3) * 3.14159265;
    return sin(angle) * sin(0.5 * angle) / (angle * angle);
}

// The kernel along one axis, in four parts that are each `width` texels wide and of one sign. `width` is under 2, so
// a part covers two texels at most, and one bilinear tap reads both.
void weir_lanczos_taps(float centre, float width, out vec4 places, out vec4 weights) {
    vec4 bounds = centre + vec4(-1.0, 0.0, 1.0, 2.0) * width;
    vec4 ends = ceil(bounds - 0.5) + 0.5; // the first texel centre of the next part
    vec4 first = vec4(ceil(centre - 2.0 * width - 0.5) + 0.5, ends.xyz);
    vec4 of_second = weir_lanczos((first + 1.0 - centre) / width) * step(first + 1.5, ends);
    weights = weir_lanczos((first - centre) / width) + of_second;
    places = first + clamp(abs(of_second) / max(abs(weights), 1e-12), 0.0, 1.0);
    weights /= dot(weights, vec4(1.0));
}

// For a picture that is looked at face on. Where it is shrunk, this is as sharp as an image editor's resampling, and
// wants the same pages as weir_sample_grad, for 16 bilinear taps in place of 2. Elsewhere the two are the same.
vec4 weir_sample_sharply(uint handle, vec2 uv, vec2 dx, vec2 dy, bool wanted) {
    const float NARROWING = 0.85; // makes up for the blur of the mip filter, and keeps the kernel in the border
    weir_lookup lookup = weir_look_up(handle, uv, dx, dy);
    uint word;
    weir_place place = weir_translate(lookup, min(uint(lookup.lod), lookup.coarsest_level), word);
    if (!wanted || lookup.nearest || lookup.ratio > 1.25 || lookup.lod < 0.01 || (place.entry & WEIR_ENTRY_JOINT) != 0u)
        return weir_sample_grad(handle, uv, dx, dy);
    if (word != 0u)
        weir_report(word);
    float width = NARROWING * clamp(length(lookup.major * place.level_size), 1.0 / NARROWING, 2.0);
    vec4 xs, ys, x_weights, y_weights;
    weir_lanczos_taps(place.texel.x, width, xs, x_weights);
    weir_lanczos_taps(place.texel.y, width, ys, y_weights);
    vec4 sum = vec4(0.0), darkest = vec4(1.0);
    uint row = 0u;
    do {
        uint y = min(row, 3u);
        mat4 texels = mat4(weir_tap(place.entry, vec2(xs.x, ys[y]), lookup.srgb),
                           weir_tap(place.entry, vec2(xs.y, ys[y]), lookup.srgb),
                           weir_tap(place.entry, vec2(xs.z, ys[y]), lookup.srgb),
                           weir_tap(place.entry, vec2(xs.w, ys[y]), lookup.srgb));
        sum += float(row < 4u) * y_weights[y] * (texels * x_weights);
        darkest = y == 1u || y == 2u ? min(darkest, min(texels[1], texels[2])) : darkest;
    } while (++row < 4u);
    // In linear light the negative lobes would draw a black halo round anything bright.
    return weir_finish_taps(place.entry, clamp(sum, 0.7 * darkest, vec4(1.0)), lookup.srgb);
}

vec4 weir_sample_image(uint handle, vec2 uv, vec2 dx, vec2 dy) {
    return weir_sample_sharply(handle, uv, dx, dy, true);
}

// As weir_sample_image for an image that has an instance of its own, and otherwise as weir_sample_grad.
vec4 weir_sample(uint handle, vec2 uv) {
    return weir_sample_sharply(handle, uv, dFdx(uv), dFdy(uv), (weir_table(handle + 2u) & 0x8000u) != 0u);
}
