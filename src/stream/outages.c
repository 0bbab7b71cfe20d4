/* Brings back the pages that failed for a cause that may pass, such as a server's outage. While any are wanted, the
 * pack's last byte is read from time to time, which does not unsettle the stream. Once that read is answered, the
 * pack's pages may load again. */
#include "base/clock.h"
#include "residency/internal.h"
#include "stream/state.h"

/* In frames, or in sixtieths of a second for a program that rests between them. */
enum { SHORTEST_PAUSE = 32, LONGEST_PAUSE = 256, FRAMES_A_SECOND = 60 };

void weir_outage_report(weir_open_pack *pack, weir_status status) {
    if (status == WEIR_IO || status == WEIR_NOT_FOUND || status == WEIR_NO_MEMORY)
        pack->outage.is_reported = true;
}

static void probe_arrived(weir_reader_op *op, weir_status status) {
    weir_open_pack *pack = op->user;
    weir_pack_end_read(pack, &pack->outage.probe, status);
}

static void start_probe(void *argument) {
    weir_open_pack *pack = argument;
    weir_reader_measure(&pack->reader, &pack->outage.probe.op);
}

static void begin_pause(weir_open_pack *pack) {
    pack_outage *outage = &pack->outage;
    outage->pause = WEIR_CLAMP(2 * outage->pause, SHORTEST_PAUSE, LONGEST_PAUSE);
    outage->next_frame = pack->stream->frame + outage->pause;
    outage->next_seconds = weir_clock_seconds() + (double)outage->pause / FRAMES_A_SECOND;
    outage->step = OUTAGE_PAUSING;
}

static void retry_pages(weir_open_pack *pack) {
    pack->outage.is_reported = false;
    pack->outage.step = OUTAGE_NONE;
    EACH_SET (set, pack)
        weir_source_forget_failures(pack->stream->residency, set->source);
    pack->stream->unsettled = true;
}

void weir_outage_advance(weir_open_pack *pack) {
    const weir_stream *stream = pack->stream;
    const struct outcome *outcome = &stream->outcome;
    pack_outage *outage = &pack->outage;
    if (outcome->state == WEIR_STREAM_SETTLED)
        outage->pause = 0;
    /* A stream that is coming to rest gets to say that it failed, even if the same pages fail again and again. */
    if (!outage->is_reported || !outcome->pages_failed || outage->probe.running ||
        (outcome->state == WEIR_STREAM_LOADING && outcome->quiet_frames))
        return;
    if (outage->step == OUTAGE_PROBING &&
        (outage->probe.status == WEIR_OK || outage->probe.status == WEIR_TRUNCATED)) {
        retry_pages(pack);
    } else if (outage->step != OUTAGE_PAUSING) {
        begin_pause(pack);
    } else if (stream->frame >= outage->next_frame ||
               (outcome->state == WEIR_STREAM_FAILED && weir_clock_seconds() >= outage->next_seconds)) {
        outage->step = OUTAGE_PROBING;
        weir_pack_begin_read(pack, &outage->probe, start_probe, probe_arrived);
    }
}
