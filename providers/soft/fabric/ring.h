/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * A ring with one producer and one consumer, and the channel made of two.
 *
 * A message is one cache line: header, a short payload, and the stamp that announces it. A longer
 * payload lies in the data area, at a place that both sides work out alike, so there is no offset
 * to trust. Slots never hold bulk data, so nothing stale can pass for a stamp.
 */
#ifndef SOFT_FABRIC_RING_H
#define SOFT_FABRIC_RING_H

#include <string.h>
#include <sys/uio.h>

#include "base/util.h"

#define SOFT_RING_SLOTS 512
#define SOFT_RING_DATA (512 * 1024)
/* The longest payload. Both cores copy at once during a message of more than one fragment. */
#define SOFT_FRAGMENT (32 * 1024)

/* A message that has remote operands has room for half as much. */
#define SOFT_SLOT_PAYLOAD 32

enum soft_message_flags {
	SOFT_MESSAGE_FIRST = 1 << 0,
	SOFT_MESSAGE_LAST = 1 << 1,
	SOFT_MESSAGE_SOLICITED = 1 << 2,
	SOFT_MESSAGE_GRH = 1 << 3,     /* the payload begins with a global route header */
	SOFT_MESSAGE_RESTART = 1 << 4, /* its QP has nothing else in flight */
	SOFT_MESSAGE_IN_DATA = 1 << 5, /* the payload is in the data area, not in the slot */
	/* It answers a request of the receiver, whose completion must come first. */
	SOFT_MESSAGE_ANSWERS = 1 << 6,
	SOFT_MESSAGE_REWOUND = 1 << 7, /* the data area is used from its start again */
	SOFT_MESSAGE_WHOLE = SOFT_MESSAGE_FIRST | SOFT_MESSAGE_LAST,
};

/* What stays the same from one request of a QP to the next. */
struct soft_envelope {
	uint16_t source, target; /* indexes within the two nodes */
	uint16_t slid, dlid;
	uint64_t access_key; /* a Q_Key, a DC key, or the number of an XRC target */
};

/* The first word of a message, which is written last and at once. */
#define SOFT_MESSAGE_HEAD                                                                          \
	struct {                                                                                   \
		uint16_t stamp;                                                                    \
		uint16_t length; /* of this fragment */                                            \
		uint8_t opcode;                                                                    \
		uint8_t flags;                                                                     \
		uint8_t transport; /* the sender's, with its service level in the upper half */    \
		uint8_t mtu : 7;                                                                   \
		uint8_t awaited : 1; /* its sender may be waiting for it to complete */            \
	}

union soft_message_head {
	SOFT_MESSAGE_HEAD;
	uint64_t word;
};

/* @value in one field of a head's word. Compilers combine these better than they do bytes. */
#define SOFT_HEAD(field, value) ((union soft_message_head){ .field = 1 }.word * (uint64_t)(value))

struct soft_message {
	union {
		SOFT_MESSAGE_HEAD;
		uint64_t head;
	};
	struct soft_envelope envelope;
	uint32_t psn; /* in a reply: the position of the request in its ring */
	uint32_t immediate;
	union {
		uint8_t payload[SOFT_SLOT_PAYLOAD];
		struct {
			uint64_t addr;
			uint32_t rkey;
			uint32_t total;	 /* of the whole request */
			uint32_t offset; /* absent from a first fragment */
		};
	};
};

_Static_assert(sizeof(struct soft_message) == SOFT_CACHE_LINE, "a message is one cache line");

/* CPUs fetch lines in pairs, so what different sides write is kept two lines apart. */
#define SOFT_APART (2 * SOFT_CACHE_LINE)

struct soft_ring {
	alignas(SOFT_APART) _Atomic uint32_t consumed;
	alignas(SOFT_APART) struct soft_message slots[SOFT_RING_SLOTS];
	alignas(SOFT_APART) uint8_t data[SOFT_RING_DATA];
};

/*
 * Carries one node's requests to another. A request that was consumed with no refusal on the reply
 * ring has succeeded. Replies have a ring of their own and never wait, so nothing can deadlock.
 */
struct soft_channel {
	atomic_bool accepted;  /* the responder has all that it needs to serve the channel */
	atomic_bool policed;   /* the responder will wait for the mark when it revokes */
	atomic_bool bypassing; /* the requester has begun to bypass the ring */
	/* While the requester is in the responder's memory: the epoch it saw, above its thread. */
	alignas(SOFT_APART) _Atomic uint64_t mark;
	/* The kernel reads this for process_vm_*, and the responder zeroes it to revoke. */
	struct iovec remote;
	struct soft_ring requests, replies;
};

struct soft_producer {
	struct soft_ring *ring;
	uint32_t head, tail; /* messages written, and known to be done with */
	uint32_t data_head, data_tail;
	uint32_t data_end[SOFT_RING_SLOTS];
};

struct soft_consumer {
	struct soft_ring *ring;
	uint32_t next;
	uint32_t data_next;
};

/* Payloads start on a cache line and do not wrap. */
SOFT_INLINE uint32_t soft_ring_data_start(uint32_t position, uint32_t length)
{
	if (position % SOFT_RING_DATA + length > SOFT_RING_DATA)
		return soft_align(position, SOFT_RING_DATA);
	return position;
}

SOFT_INLINE uint32_t soft_ring_data_end(uint32_t position, uint32_t length)
{
	return soft_ring_data_start(position, length) + soft_align(length, SOFT_CACHE_LINE);
}

/* Here and below, @length counts only bytes in the data area. */
SOFT_INLINE bool soft_ring_has_room(const struct soft_producer *producer, uint32_t length)
{
	return producer->head - producer->tail < SOFT_RING_SLOTS &&
	       (!length || soft_ring_data_end(producer->data_head, length) - producer->data_tail <=
				   SOFT_RING_DATA);
}

SOFT_INLINE struct soft_message *soft_ring_slot(const struct soft_producer *producer)
{
	return &producer->ring->slots[producer->head % SOFT_RING_SLOTS];
}

/*
 * Each line that the producer writes must be taken from the consumer, and asking ahead overlaps
 * those trips. This asks for the slot that is @ahead of the next.
 */
SOFT_INLINE void soft_ring_claim(const struct soft_producer *producer, uint32_t ahead)
{
	soft_prefetch_for_write(&producer->ring->slots[(producer->head + ahead) % SOFT_RING_SLOTS]);
}

/* Longer payloads are left to the CPU's own prefetching. */
#define SOFT_RING_CLAIMED_LENGTH 767

/* Asks for the room of the payload that is @ahead of the next, if all have @length bytes. */
SOFT_INLINE void soft_ring_claim_data(const struct soft_producer *producer, uint32_t ahead,
				      uint32_t length)
{
	uint32_t later = producer->data_head + ahead * soft_align(length, SOFT_CACHE_LINE);

	for (uint32_t done = 0; done < length && length <= SOFT_RING_CLAIMED_LENGTH;
	     done += SOFT_CACHE_LINE)
		soft_prefetch_for_write(&producer->ring->data[(later + done) % SOFT_RING_DATA]);
}

/* In a stream: asks for the room of a later message, if it is like this one. */
SOFT_INLINE void soft_ring_claim_ahead(const struct soft_producer *producer, uint32_t length)
{
	/* Measured: from six on, a stream between far CPUs is twice as slow. */
	uint32_t ahead = length ? 2 : 4;

	soft_ring_claim(producer, ahead);
	soft_ring_claim_data(producer, ahead, length);
}

SOFT_INLINE uint8_t *soft_ring_space(const struct soft_producer *producer, uint32_t length)
{
	return producer->ring->data +
	       soft_ring_data_start(producer->data_head, length) % SOFT_RING_DATA;
}

/* How many slots there are from @position to the end of the array. */
SOFT_INLINE uint32_t soft_ring_until_wrap(uint32_t position)
{
	return soft_until_wrap(SOFT_RING_SLOTS - 1, position);
}

/* Shows the message at @position to the consumer. @head has no stamp yet. */
SOFT_INLINE void soft_message_stamp(struct soft_message *slot, uint64_t head, uint32_t position)
{
	/* Pairs with soft_message_arrived(). */
	__atomic_store_n(&slot->head, head | SOFT_HEAD(stamp, (uint16_t)(position + 1)),
			 __ATOMIC_RELEASE);
}

/* Reads the head of the slot for @position, and returns whether its message is there. */
SOFT_INLINE bool soft_message_arrived(const struct soft_message *slot, uint32_t position,
				      union soft_message_head *head)
{
	head->word = __atomic_load_n(&slot->head, __ATOMIC_ACQUIRE);
	return head->stamp == (uint16_t)(position + 1);
}

/* Moves past a message that has been stamped. */
SOFT_INLINE void soft_ring_pass(struct soft_producer *producer, uint32_t length)
{
	if (length)
		producer->data_head = soft_ring_data_end(producer->data_head, length);
	producer->data_end[producer->head++ % SOFT_RING_SLOTS] = producer->data_head;
}

SOFT_INLINE void soft_ring_publish(struct soft_producer *producer, uint64_t head, uint32_t length)
{
	if (length && !producer->data_head)
		head |= SOFT_HEAD(flags, SOFT_MESSAGE_REWOUND);
	soft_message_stamp(soft_ring_slot(producer), head, producer->head);
	soft_ring_pass(producer, length);
}

/* How far the consumer has come. A value that cannot be true counts as no progress. */
SOFT_INLINE uint32_t soft_ring_consumed(const struct soft_producer *producer)
{
	uint32_t consumed = load_acquire(&producer->ring->consumed); /* see soft_ring_release() */

	if (consumed - producer->tail > producer->head - producer->tail)
		return producer->tail;
	return consumed;
}

/* Frees the room of the messages before @position. */
SOFT_INLINE void soft_ring_reclaim(struct soft_producer *producer, uint32_t position)
{
	if (position == producer->tail)
		return;
	producer->tail = position;
	producer->data_tail = producer->data_end[(position - 1) % SOFT_RING_SLOTS];
	/* So a ring takes up only as much memory and cache as its longest backlog. */
	if (position == producer->head) {
		producer->data_head = 0;
		producer->data_tail = 0;
	}
}

SOFT_INLINE const struct soft_message *soft_ring_next(const struct soft_consumer *consumer)
{
	return &consumer->ring->slots[consumer->next % SOFT_RING_SLOTS];
}

SOFT_INLINE bool soft_ring_head(const struct soft_consumer *consumer, union soft_message_head *head)
{
	return soft_message_arrived(soft_ring_next(consumer), consumer->next, head);
}

/* The next message, or NULL. The producer can still write it, so read each field once. */
SOFT_INLINE const struct soft_message *soft_ring_peek(const struct soft_consumer *consumer)
{
	union soft_message_head head;

	return soft_ring_head(consumer, &head) ? soft_ring_next(consumer) : NULL;
}

/* Takes a private copy of a message, which can be checked and then trusted. */
SOFT_INLINE void soft_ring_copy(struct soft_message *copy, const struct soft_message *slot)
{
	memcpy(copy, slot, sizeof(*copy));
	atomic_signal_fence(memory_order_seq_cst);
}

/* Call with the flags of the next message, before looking at its payload. */
SOFT_INLINE void soft_ring_follow(struct soft_consumer *consumer, uint8_t flags)
{
	if (flags & SOFT_MESSAGE_REWOUND)
		consumer->data_next = 0;
}

/* Any 16-bit @length stays within the ring. */
SOFT_INLINE const uint8_t *soft_ring_data(const struct soft_consumer *consumer, uint32_t length)
{
	return consumer->ring->data +
	       soft_ring_data_start(consumer->data_next, length) % SOFT_RING_DATA;
}

/* While a long payload is copied, the slot after its own can be on its way. */
SOFT_INLINE void soft_ring_read_ahead(const struct soft_consumer *consumer, uint32_t position,
				      uint32_t length)
{
	if (length > SOFT_RING_CLAIMED_LENGTH)
		__builtin_prefetch(&consumer->ring->slots[(position + 1) % SOFT_RING_SLOTS]);
}

SOFT_INLINE void soft_ring_pass_data(struct soft_consumer *consumer, uint32_t length)
{
	consumer->data_next = soft_ring_data_end(consumer->data_next, length);
}

SOFT_INLINE void soft_ring_advance(struct soft_consumer *consumer, uint32_t length)
{
	consumer->next++;
	if (length)
		soft_ring_pass_data(consumer, length);
}

/* Tells the producer of all that was consumed. Replies to it must have been published. */
SOFT_INLINE void soft_ring_release(const struct soft_consumer *consumer)
{
	store_release(&consumer->ring->consumed, consumer->next);
}

#endif
