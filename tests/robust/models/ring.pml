/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * A channel: fabric/ring.h, soft_respond() and soft_replies_process(). No message is torn, skipped
 * or repeated, even if the producer dies at any step, and no refused request counts as a success.
 * Every hand-over is a release paired with an acquire, so stores take effect in order here.
 *
 * mutant EARLY_STAMP: the stamp is stored before the payload
 * mutant EARLY_RELEASE: a slot is released before its payload is read
 * mutant NO_DATA_CHECK: soft_ring_has_room() counts slots only
 * mutant LATE_CONSUMED: the requester reads "consumed" after the replies
 */
#define SLOTS 2
#define DATA 3
#define STAMPS (2 * SLOTS) /* the stamp wraps, as its 16 bits do */
#define MESSAGES (5 + 2 * SOAK)

#define START(at, length) (at % DATA + length > DATA -> at - at % DATA + DATA : at)
#define END(at, length) (START(at, length) + length)

byte stamps[SLOTS], lengths[SLOTS], payloads[SLOTS], data[DATA];
byte consumed;
chan refusals = [SLOTS] of { byte };
bool refused[SLOTS];

#ifdef NO_DATA_CHECK
#define HAS_ROOM (head - tail < SLOTS)
#else
#define HAS_ROOM (head - tail < SLOTS && (!length || END(data_head, length) - data_tail <= DATA))
#endif

/* The requests before @limit have succeeded. */
inline land_until(limit)
{
	do
	:: tail < limit -> assert(!refused[tail % SLOTS]); reclaim()
	:: else -> break
	od
}

inline reclaim()
{
	atomic { data_tail = data_end[tail % SLOTS]; refused[tail % SLOTS] = false; tail++ }
}

inline collect()
{
	seen = consumed;
	do
	:: refusals ? position -> land_until(position); reclaim(); position = 0
	:: empty(refusals) -> break
	od;
#ifdef LATE_CONSUMED
	seen = consumed;
#endif
	land_until(seen);
	seen = 0
}

/* The consumer's assertions must hold wherever this stops, which is what its death amounts to. */
active proctype producer()
{
	byte head, tail, data_head, data_tail, data_end[SLOTS];
	byte length, i, seen, position;

	do
	:: head < MESSAGES ->
		select (length : 0 .. 2);
		do
		:: HAS_ROOM -> break
		:: else -> (consumed > tail || len(refusals) > 0); collect()
		od;
#ifdef EARLY_STAMP
		stamps[head % SLOTS] = (head + 1) % STAMPS;
#endif
		for (i : 1 .. length) {
			data[START(data_head, length) % DATA + i - 1] = head + 1
		}
		lengths[head % SLOTS] = length;
		payloads[head % SLOTS] = head + 1;
		data_head = (length -> END(data_head, length) : data_head);
		data_end[head % SLOTS] = data_head;
		stamps[head % SLOTS] = (head + 1) % STAMPS;
		atomic { head++; length = 0; i = 0 }
	:: tail < head && (consumed > tail || len(refusals) > 0) -> collect()
	:: tail == MESSAGES -> break
	od
}

active proctype consumer()
{
	byte next, data_next, length, i;

	do
	:: next < MESSAGES && stamps[next % SLOTS] == (next + 1) % STAMPS ->
		length = lengths[next % SLOTS];
#ifdef EARLY_RELEASE
		consumed = next + 1;
#endif
		assert(payloads[next % SLOTS] == next + 1);
		for (i : 1 .. length) {
			assert(data[START(data_next, length) % DATA + i - 1] == next + 1)
		}
#ifndef EARLY_RELEASE
		if
		:: refused[next % SLOTS] = true; refusals ! next
		:: true
		fi;
#endif
		atomic { data_next = (length -> END(data_next, length) : data_next); next++; length = 0; i = 0 }
	:: consumed < next -> consumed = next
	:: consumed == MESSAGES && next == MESSAGES -> break
	od
}
