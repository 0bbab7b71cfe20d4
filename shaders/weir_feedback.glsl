// Reports the pages that pixels want. Any back end can use it, before weir_texture.glsl and after declaring:
//
//     uint weir_feedback[]                   in a storage buffer
//     uint weir_frame.feedback_mask          as in weir_commands
//     uvec2 weir_frame.feedback_phase

// Set these to the draw list's `shrink`, `texture_bias` and `weight` before sampling.
uint weir_shrink = 0u;
float weir_bias = 0.0, weir_weight = 1.0;

// The table word of the last page that a sample asked for.
uint weir_last_page = 0u;

float weir_pixel_scale() {
    return exp2(weir_bias) / float(max(weir_shrink, 1u));
}

// The buffer is a hash table of 16384 pairs: a page's table word, with the top bit set when it is wanted ahead, and
// how many pixels reported it, in sixteenths and by weight.
void weir_report(uint word) {
    weir_last_page = word;
    if (weir_shrink == 0u && (uvec2(gl_FragCoord.xy) & weir_frame.feedback_mask) != weir_frame.feedback_phase)
        return;
    uint side = max(weir_shrink, 1u);
    word |= weir_shrink != 0u ? 0x80000000u : 0u;
    uint pair = word * 0x9e3779b1u >> 18, probes = 0u;
    bool found;
    do {
        pair = (pair + probes) & 16383u;
        uint held = atomicCompSwap(weir_feedback[2u * pair], 0u, word);
        found = held == 0u || held == word;
        if (found)
            atomicAdd(weir_feedback[2u * pair + 1u], side * side * uint(ceil(16.0 * weir_weight)));
    } while (!found && ++probes < 16u);
}
