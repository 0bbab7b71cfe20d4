// Virtual texture feedback: counts the pixels that want each page, for the stream to read back. Any back end can
// use it, before weir_texture.glsl and after declaring:
//
//     uint weir_feedback[]                   in a storage buffer
//     uint weir_frame.feedback_mask          as in weir_commands
//     uvec2 weir_frame.feedback_phase
//
// A back end without storage buffers defines WEIR_OWN_REPORT and a weir_report of its own, as weir_gl.glsl does.

// Set these to the draw list's `shrink`, `texture_bias` and `weight` before sampling.
uint weir_shrink = 0u;
float weir_bias = 0.0, weir_weight = 1.0;

// The table word of the last page that a sample asked for.
uint weir_last_page = 0u;

float weir_pixel_scale() {
    return exp2(weir_bias) / float(max(weir_shrink, 1u));
}

#ifndef WEIR_OWN_REPORT
// The buffer is a hash table of 16384 pairs, with Fibonacci hashing and quadratic probing. A pair's key is a page's
// table word, with the top bit set when it is wanted ahead. Its value is the pixels that reported it, in sixteenths
// and by weight. A report that finds no room is dropped.
void weir_report(uint word) {
    const uint PAIR_BITS = 14u, MOST_PROBES = 16u, WANTED_AHEAD = 0x80000000u;
    weir_last_page = word;
    // In a picture only this frame's subset of pixels reports. In a shrunken list all do, each for several.
    if (weir_shrink == 0u && (uvec2(gl_FragCoord.xy) & weir_frame.feedback_mask) != weir_frame.feedback_phase)
        return;
    uint pixel_side = max(weir_shrink, 1u);
    uint key = word | (weir_shrink != 0u ? WANTED_AHEAD : 0u);
    uint pair = (key * 0x9e3779b1u) >> (32u - PAIR_BITS);
    uint probes = 0u;
    bool found;
    do {
        pair = (pair + probes) & ((1u << PAIR_BITS) - 1u);
        uint held_key = atomicCompSwap(weir_feedback[2u * pair], 0u, key);
        found = held_key == 0u || held_key == key;
        if (found)
            atomicAdd(weir_feedback[2u * pair + 1u], pixel_side * pixel_side * uint(ceil(16.0 * weir_weight)));
    } while (!found && ++probes < MOST_PROBES);
}
#endif
