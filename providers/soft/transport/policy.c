/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Choosing between rings and process_vm_*. */
#include "transport/policy.h"

#define STREAK_FOR_RINGS 4
/* Less than the other side of a ping-pong takes. */
#define SHORT_PAUSE 600
/* Well within the time for which an idle engine keeps spinning. */
#define STREAM_PAUSE (20 * SOFT_USEC)
/* Enough to wake the peer's engine. */
#define TOLERATED_LOSS ((int64_t)(500 * SOFT_USEC))
/* Enough to ride out a preemption. */
#define SAVED_GAIN ((int64_t)(10 * SOFT_MSEC))
#define WAKE_UP (40 * SOFT_USEC)
/* Rings are left alone for a multiple of what they lost, which doubles with each offence. */
#define MAX_OFFENCES 6
/* Losses are counted as if the machine ran at the pace that soft_kernel_cost() describes. */
#define USUAL_PACE UINT64_C(16)
#define SLOWEST_PACE (1000 * USUAL_PACE)
#define MAX_PENALTY (200 * SOFT_MSEC)

bool soft_policy_prefers_ring(struct soft_peer *peer, uint32_t length, bool relaxed)
{
	struct soft_policy *policy = &peer->policy;
	uint64_t now, pause;

	policy->relaxed = relaxed;
	if (policy->streaming && soft_peer_has_flights(peer))
		return true;
	now = soft_now();
	pause = now - policy->last_use;
	policy->period_start = now;
	if (policy->streaming && pause < soft_max(STREAM_PAUSE, policy->last_cost / 2))
		return true;
	if (pause > soft_max(SHORT_PAUSE, policy->last_cost / 4))
		policy->streak = 0;
	policy->streaming = (policy->streak >= STREAK_FOR_RINGS ||
			     soft_kernel_cost(length, relaxed) > WAKE_UP) &&
			    now > policy->kernel_until;
	if (policy->streaming) {
		policy->streak = 0;
		policy->loss = 0;
	}
	return policy->streaming;
}

void soft_policy_kernel_used(struct soft_policy *policy, uint32_t length)
{
	uint64_t pace;

	policy->last_use = soft_now();
	policy->last_cost = policy->last_use - policy->period_start;
	pace = soft_min(policy->last_cost * USUAL_PACE / soft_kernel_cost(length, policy->relaxed),
			SLOWEST_PACE);
	soft_estimate_cost(&policy->kernel_pace, pace);
	policy->streak = soft_min(policy->streak + 1, STREAK_FOR_RINGS);
}

void soft_policy_review(struct soft_peer *peer, uint64_t now)
{
	struct soft_policy *policy = &peer->policy;

	policy->loss += (int64_t)((now - policy->period_start) * USUAL_PACE /
				  (policy->kernel_pace ?: USUAL_PACE));
	policy->period_start = now;
	policy->last_use = now;
	if (policy->loss < -TOLERATED_LOSS)
		policy->offences = 0;
	if (policy->loss < -SAVED_GAIN)
		policy->loss = -SAVED_GAIN;
	if (policy->loss > TOLERATED_LOSS) {
		policy->streaming = false;
		policy->kernel_until =
			now + soft_min(policy->loss << policy->offences, MAX_PENALTY);
		policy->offences = soft_min(policy->offences + 1, MAX_OFFENCES);
	}
}
