/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * The biased lock of providers/soft/base/lock.[ch]: one holder at a time, and no deadlock.
 *
 * mutant NO_BARRIER: withdraw_bias() leaves out the barrier
 * mutant NO_SECOND_LOOK: soft_lock_biased() does not read the bias again
 * mutant ONE_SEAT: all threads mark the same seat
 */
#define THREADS (2 + SOAK)
#define TURNS 3
#define BIAS 0 /* 0 for nobody, or one more than a thread */
#ifdef ONE_SEAT
#define TAKEN(thread) 1
#else
#define TAKEN(thread) (1 + thread)
#endif
#define WORDS (1 + THREADS)
#include "tso.pml"

bool mutex;
byte inside;

inline critical_section()
{
	inside++;
	assert(inside == 1);
	inside--
}

inline withdraw_bias()
{
	seat = LOAD(BIAS);
	if
	:: seat == 0
	:: else ->
		atomic { FENCED -> memory[BIAS] = 0 }
		if
		:: seat == me + 1
		:: else ->
#ifndef NO_BARRIER
			barrier();
#endif
			LOAD(TAKEN(seat - 1)) == 0
		fi
	fi;
	seat = 0
}

proctype thread(byte me)
{
	byte turn, seat, other;

	for (turn : 1 .. TURNS) {
		/* soft_lock_biased() */
		if
		:: LOAD(BIAS) == me + 1 ->
			store(TAKEN(me), 1);
#ifndef NO_SECOND_LOOK
			if
			:: LOAD(BIAS) == me + 1
			:: else -> store(TAKEN(me), 0); goto contended
			fi;
#endif
			critical_section();
			store(TAKEN(me), 0);
			goto done
		:: true /* soft_lock_mutex() does not look, and others may see no bias */
		fi;
contended:	atomic { FENCED && !mutex -> mutex = true }
		withdraw_bias();
		/* count_turn() */
		if
		:: store(BIAS, me + 1)
		:: true
		fi;
		critical_section();
		atomic { FENCED -> mutex = false }
done:		skip
	}
}

init
{
	byte i;

	atomic {
		for (i : 0 .. THREADS - 1) {
			run thread(i);
			run drain(i)
		}
	}
}
