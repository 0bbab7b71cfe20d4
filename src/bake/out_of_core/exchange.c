/* Messages are spread by their keys over bins that are small enough for a hash table. Each bin is read twice: to
 * combine its messages, and to answer them. */
#include "bake/out_of_core/exchange.h"

#include "base/map.h"
#include "base/sort.h"

#include <stdlib.h>

enum { MESSAGES_PER_BIN = 1 << 17, MESSAGES_PER_WRITE = 1 << 15 };

weir_status weir_exchange_open(weir_baker *baker, size_t leaves, uint64_t messages, leaf_exchange *exchange,
                               weir_error *error) {
    WEIR_TRY(weir_bins_open(baker, messages / MESSAGES_PER_BIN + 1, &exchange->sent, error));
    return weir_bins_open(baker, leaves, &exchange->replies, error);
}

void weir_exchange_close(leaf_exchange *exchange) {
    weir_bins_close(&exchange->sent);
    weir_bins_close(&exchange->replies);
}

/* Sending */

static weir_status write_waiting(message_sender *sender, weir_error *error) {
    weir_heap *heap = &sender->bins->baker->heap;
    size_t count = sender->waiting.count;
    const leaf_message *messages = sender->waiting.data;
    weir_keyed *sorted = weir_resize(heap, NULL, 2 * count, sizeof *sorted);
    if (!sorted)
        return WEIR_OUT_OF_MEMORY(error);
    for (uint32_t i = 0; i < count; i++)
        sorted[i] = (weir_keyed){sender->by_leaf ? messages[i].leaf : messages[i].key % sender->bins->count, i};
    weir_sort(sorted, count);
    bin_writer writer = {.bins = sender->bins};
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && sorted[end].key == sorted[first].key)
            end++;
        leaf_message *block = weir_bins_add(&writer, sorted[first].key, (end - first) * sizeof *block);
        for (size_t i = first; block && i < end; i++)
            block[i - first] = messages[sorted[i].value];
    }
    weir_free(heap, sorted);
    sender->waiting.count = 0;
    return weir_bins_flush(&writer, error);
}

weir_status weir_message_send(message_sender *sender, leaf_message message, weir_error *error) {
    if (!WEIR_PUSH(&sender->bins->baker->heap, &sender->waiting, message))
        return WEIR_OUT_OF_MEMORY(error);
    return sender->waiting.count < MESSAGES_PER_WRITE ? WEIR_OK : write_waiting(sender, error);
}

weir_status weir_sender_end(message_sender *sender, weir_status status, weir_error *error) {
    if (status == WEIR_OK)
        status = write_waiting(sender, error);
    weir_free(&sender->bins->baker->heap, sender->waiting.data);
    return status;
}

/* Replying */

typedef struct combined_message {
    int64_t values[3];
    uint32_t first_sender, last_answered, last_tag;
    bool has_other_senders;
} combined_message;

typedef struct bin_replier {
    const leaf_exchange *exchange;
    weir_heap *heap;
    weir_map by_key; /* into `combined` */
    WEIR_ARRAY(combined_message) combined;
    message_sender sender;
} bin_replier;

static weir_status combine_block(void *context, const void *bytes, size_t size, weir_error *error) {
    bin_replier *replier = context;
    for (const leaf_message *message = bytes, *end = message + size / sizeof *message; message < end; message++) {
        uint32_t number =
            weir_map_put(replier->heap, &replier->by_key, message->key, (uint32_t)replier->combined.count);
        if (number < replier->combined.count) {
            combined_message *combined = &replier->combined.data[number];
            replier->exchange->combine(combined->values, message->values);
            combined->has_other_senders |= message->leaf != combined->first_sender;
            continue;
        }
        combined_message first = {.first_sender = message->leaf, .last_answered = WEIR_NONE};
        memcpy(first.values, message->values, sizeof first.values);
        if (number == WEIR_NONE || !WEIR_PUSH(replier->heap, &replier->combined, first))
            return WEIR_OUT_OF_MEMORY(error);
    }
    return WEIR_OK;
}

static weir_status answer_block(void *context, const void *bytes, size_t size, weir_error *error) {
    bin_replier *replier = context;
    for (const leaf_message *message = bytes, *end = message + size / sizeof *message; message < end; message++) {
        combined_message *combined = &replier->combined.data[weir_map_get(&replier->by_key, message->key)];
        bool is_repeat = combined->last_answered == message->leaf && combined->last_tag == message->tag;
        if (!combined->has_other_senders || is_repeat)
            continue;
        combined->last_tag = message->tag;
        combined->last_answered = message->leaf;
        leaf_message reply = *message;
        memcpy(reply.values, combined->values, sizeof reply.values);
        WEIR_TRY(weir_message_send(&replier->sender, reply, error));
    }
    return WEIR_OK;
}

static int compare_messages(const void *a, const void *b) {
    const leaf_message *first = a, *second = b;
    if (first->key != second->key)
        return first->key < second->key ? -1 : 1;
    return (first->leaf > second->leaf) - (first->leaf < second->leaf);
}

/* They have one key, and are in the order of their leaves. */
static weir_status forward_to_senders(message_sender *sender, const leaf_message *messages, size_t count,
                                      weir_error *error) {
    if (count > MAX_FORWARDED_MESSAGES || messages[0].leaf == messages[count - 1].leaf)
        return WEIR_OK;
    for (size_t to = 0; to < count; to++) {
        if (to && messages[to].leaf == messages[to - 1].leaf)
            continue;
        for (size_t i = 0; i < count; i++) {
            leaf_message reply = messages[i];
            reply.leaf = messages[to].leaf;
            WEIR_TRY(weir_message_send(sender, reply, error));
        }
    }
    return WEIR_OK;
}

static weir_status forward_bin(void *context, size_t bin, uint32_t thread, weir_error *error) {
    (void)thread;
    leaf_exchange *exchange = context;
    message_sender sender = {.bins = &exchange->replies, .by_leaf = true};
    byte_array bytes = {0};
    weir_status status = weir_bins_load(&exchange->sent, bin, &bytes, error);
    leaf_message *messages = (leaf_message *)bytes.data;
    size_t count = status == WEIR_OK ? bytes.count / sizeof *messages : 0;
    if (count)
        qsort(messages, count, sizeof *messages, compare_messages);
    for (size_t first = 0, end = 0; status == WEIR_OK && first < count; first = end) {
        while (end < count && messages[end].key == messages[first].key)
            end++;
        status = forward_to_senders(&sender, messages + first, end - first, error);
    }
    weir_free(&exchange->sent.baker->heap, bytes.data);
    return weir_sender_end(&sender, status, error);
}

static weir_status reply_to_bin(void *context, size_t bin, uint32_t thread, weir_error *error) {
    (void)thread;
    leaf_exchange *exchange = context;
    bin_replier replier = {.exchange = exchange,
                           .heap = &exchange->sent.baker->heap,
                           .sender = {.bins = &exchange->replies, .by_leaf = true}};
    weir_status status = weir_bins_visit(&exchange->sent, bin, combine_block, &replier, error);
    if (status == WEIR_OK)
        status = weir_bins_visit(&exchange->sent, bin, answer_block, &replier, error);
    weir_free(replier.heap, replier.by_key.cells);
    weir_free(replier.heap, replier.combined.data);
    return weir_sender_end(&replier.sender, status, error);
}

weir_status weir_exchange_reply(leaf_exchange *exchange, uint32_t thread, uint32_t lanes, weir_error *error) {
    weir_status status =
        weir_parallel_for_in_lanes(exchange->sent.baker->parallel, thread, exchange->sent.count, lanes,
                                   exchange->combine ? reply_to_bin : forward_bin, exchange, error);
    weir_bins_close(&exchange->sent);
    return status;
}
