/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Revocation: soft_node_revoke() against transport/bypass.c. The requester may be stopped between
 * any two instructions, though not inside a system call. No store lands after the owner returns.
 *
 * mutant NO_BARRIER: the owner leaves out soft_barrier_fabric()
 * mutant NO_RESTART: a guarded store is not restarted after a stop
 * mutant KEEP_IOVEC: the owner does not zero the remote iovec
 */
#define THREADS 1
#define REQUESTS (2 + 2 * SOAK)
#define MARK 0 /* one more than the epoch that the requester saw */
#define WORDS 1
#include "tso.pml"

byte epoch;
bool key = true, iovec, stopped, interrupted, in_kernel, revoked;

proctype requester(byte me) provided (!stopped)
{
	byte request, expected;
	bool length;

	/* find_shortcut() */
	expected = epoch;
	if
	:: !key -> goto done
	:: else
	fi;
	for (request : 1 .. REQUESTS) {
		store(MARK, expected + 1);
		if
		:: true -> /* a guarded store */
restart:		interrupted = false;
			if
			:: epoch == expected
			:: else -> goto unmark
			fi;
			atomic {
#ifndef NO_RESTART
				if
				:: interrupted -> goto restart
				:: else
				fi;
#endif
				assert(!revoked)
			}
		:: atomic { FENCED -> iovec = true } /* copy_by_kernel() */
			if
			:: epoch == expected ->
				in_kernel = true;
				length = iovec;
				assert(!length || !revoked);
				in_kernel = false
			:: else
			fi
		fi;
unmark:		store(MARK, 0)
	}
done:	skip
}

/* Leaving the CPU is a full fence. */
proctype signals(byte me)
{
end:	do
	:: atomic { !stopped && !in_kernel && FENCED -> stopped = true; interrupted = true }
	   stopped = false
	od
}

proctype owner()
{
	byte other;

	key = false;
	epoch++;
#ifndef NO_BARRIER
	barrier();
#endif
#ifndef KEEP_IOVEC
	iovec = false;
#endif
	(memory[MARK] == 0 || memory[MARK] == epoch + 1 || stopped);
	revoked = true
}

init
{
	atomic {
		run requester(0);
		run signals(0);
		run drain(0);
		run owner()
	}
}
