/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Looking occasions up in a plan of faults. */
#include "transport/faults/plan.h"

/* The output function of SplitMix64. */
static uint64_t scramble(uint64_t value)
{
	value = (value ^ (value >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
	value = (value ^ (value >> 27)) * UINT64_C(0x94d049bb133111eb);
	return value ^ (value >> 31);
}

/* In [0, 1). Each rule has a sequence of its own. */
static double draw(uint64_t seed, size_t rule, uint64_t occasion)
{
	uint64_t start = scramble(scramble(seed) + rule);

	return (double)(scramble(start + occasion * UINT64_C(0x9e3779b97f4a7c15)) >> 11) * 0x1p-53;
}

bool soft_fault_rule_strikes(const struct soft_fault_plan *plan, size_t index, uint64_t occasion)
{
	const struct soft_fault_rule *rule = &plan->rules[index];

	return !rule->timed && occasion >= rule->first && occasion <= rule->last &&
	       draw(plan->seed, index, occasion) < rule->chance;
}

const struct soft_fault_rule *soft_fault_plan_find(const struct soft_fault_plan *plan,
						   enum soft_fault fault, uint64_t occasion)
{
	for (size_t i = 0; i < plan->count; i++)
		if (plan->rules[i].fault == fault && soft_fault_rule_strikes(plan, i, occasion))
			return &plan->rules[i];
	return NULL;
}
