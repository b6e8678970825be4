/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Waking the engine: soft_link_notify(), transport/progress.c and transport/engine.c. A peer
 * publishes with no fence, and the application polls or posts for a while and then stops without
 * notice. Once nothing can move, every message and every posted request has been dealt with.
 *
 * mutant NO_BARRIER: the chores drop a peer without soft_barrier_fabric()
 * mutant NO_LAST_LOOK: the chores drop a peer without looking at its ring again
 * mutant LATE_DOORBELL: doze() reads the doorbell after its last round of progress
 * mutant NO_ALERT: new local work does not call soft_engine_alert()
 */
#define THREADS 1
#define MESSAGES (2 + 2 * SOAK)
#define CALLS (2 + SOAK)
#define PUBLISHED 0
#define WORDS 1
#include "tso.pml"

mtype = { RUNNING, WATCHING, ASLEEP };

/* In the registry, and only ever changed by atomic instructions. */
mtype state = RUNNING;
bool ready;
byte doorbell;
bool in_futex, woken;

/* In the context. */
bool locked, watched, dozing, runnable, chores_due, active_since_chores;
byte doorbell_seen, consumed;
/* The engine's own rings only have to change the doorbell, so they are counted apart. */
bool self_rung;
bool polling;

inline lock()
{
	atomic { !locked -> locked = true }
}

inline ring()
{
	doorbell++;
	if
	:: state == ASLEEP -> woken = in_futex
	:: else
	fi
}

inline alert()
{
	if
	:: dozing -> dozing = false; ring()
	:: else
	fi
}

#define HAS_BUSINESS (memory[PUBLISHED] > consumed)

inline chores()
{
	if
	:: watched && active_since_chores -> active_since_chores = false
	:: watched && !active_since_chores ->
		if
		:: atomic { ready -> ready = false }
		:: atomic { !ready && HAS_BUSINESS }
		:: atomic { !ready && !HAS_BUSINESS } ->
#ifndef NO_BARRIER
			barrier();
#endif
#ifdef NO_LAST_LOOK
			watched = false
#else
			if
			:: HAS_BUSINESS
			:: else -> watched = ready
			fi
#endif
		fi
	:: else
	fi
}

inline progress()
{
	worked = false;
	if
	:: doorbell != doorbell_seen || self_rung ->
		atomic { doorbell_seen = doorbell; self_rung = false }
		if
		:: ready && !watched -> watched = true; alert()
		:: else
		fi;
		if
		:: chores_due -> chores_due = false; chores()
		:: else
		fi
	:: else
	fi;
	if
	:: watched && HAS_BUSINESS -> atomic { consumed++; active_since_chores = true; worked = true }
	:: else
	fi;
	if
	:: runnable -> runnable = false; worked = true
	:: else
	fi
}

proctype peer(byte me)
{
	byte sent;

	for (sent : 1 .. MESSAGES) {
		store(PUBLISHED, sent);
		if
		:: ready
		:: else -> atomic { FENCED -> ready = true }; ring()
		fi
	}
}

proctype application()
{
	byte call, other;
	bool worked;

	for (call : 1 .. CALLS) {
		lock();
		if
		:: polling = true; progress()
		:: runnable = true;
#ifndef NO_ALERT
		   alert()
#endif
		:: true
		fi;
		locked = false
	}
}

proctype engine()
{
	byte expected, other;
	bool worked, timed;

	do
	:: polling -> /* watch(), whose sleep has a deadline */
		polling = false;
		state = WATCHING;
		chores_due = true;
		self_rung = true;
		state = RUNNING
	:: lock(); /* take_turn() */
		dozing = false;
		progress();
		if
		:: chores() /* a tick has passed */
		:: true
		fi;
		if
		:: worked -> locked = false
		:: else -> /* doze() */
			if
			:: atomic { watched && ready -> ready = false; active_since_chores = true }
			:: atomic { !(watched && ready) }
			fi;
			state = ASLEEP;
			expected = doorbell;
			progress();
#ifdef LATE_DOORBELL
			expected = doorbell;
#endif
			timed = watched;
			dozing = !worked;
			locked = false;
			if
			:: atomic { !worked && !timed && doorbell == expected -> in_futex = true }
end:				atomic { woken -> woken = false; in_futex = false }
			:: atomic { worked || timed || doorbell != expected }
			fi;
			atomic { state = RUNNING; expected = 0; timed = false }
		fi
	od
}

init
{
	atomic {
		run peer(0);
		run drain(0);
		run application();
		run engine()
	}
	timeout -> assert(consumed == MESSAGES && !runnable)
}
