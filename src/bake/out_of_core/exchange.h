/* Lets leaves agree on what they have in common, in bounded memory. Each sends messages under keys. All those with
 * one key are combined, and each leaf that sent one gets the result. It is a map and reduce through scratch files.
 */
#ifndef WEIR_BAKE_EXCHANGE_H
#define WEIR_BAKE_EXCHANGE_H

#include "bake/out_of_core/bins.h"

typedef struct leaf_message {
    uint64_t key; /* a hash */
    int64_t values[3];
    /* These two come back in the reply. */
    union {
        int32_t position[3]; /* on the lattice; the same in all messages with the key */
        uint32_t tag;
    };
    uint32_t leaf;
} leaf_message;

enum { MAX_FORWARDED_MESSAGES = 256 };

typedef struct leaf_exchange {
    /* Adds one message's values to those so far. The result must not depend on their order. If this is NULL,
     * each leaf that sent under a key gets all the messages with it, in no order, unless they are too many. */
    void (*combine)(int64_t so_far[3], const int64_t added[3]);
    scratch_bins sent;    /* by a few bits of the key */
    scratch_bins replies; /* by leaf: arrays of messages */
} leaf_exchange;

/* For one that has any `combine`, and about that many messages. Close it whatever the outcome. */
weir_status weir_exchange_open(weir_baker *baker, size_t leaves, uint64_t messages, leaf_exchange *exchange,
                               weir_error *error);
void weir_exchange_close(leaf_exchange *exchange);

/* One thread's messages on their way. Zeroed but for `bins`, which is an exchange's `sent`, it is empty. */
typedef struct message_sender {
    scratch_bins *bins;
    bool by_leaf;
    WEIR_ARRAY(leaf_message) waiting;
} message_sender;

weir_status weir_message_send(message_sender *sender, leaf_message message, weir_error *error);
/* Sends the rest if `status` is OK, frees the sender, and returns the first failure. */
weir_status weir_sender_end(message_sender *sender, weir_status status, weir_error *error);

/* Once all are sent. A key that only one leaf sent gets no reply, and a leaf may get the same reply twice. */
weir_status weir_exchange_reply(leaf_exchange *exchange, uint32_t thread, uint32_t lanes, weir_error *error);

#endif
