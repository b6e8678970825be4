/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The table of flow rules. */
#include "transport/ethernet/rules.h"

#include <stdlib.h>
#include <string.h>

#include "base/limits.h"

#define FIRST_BUCKETS 16
#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

struct soft_mask {
	union soft_fields bits;
	struct soft_list member;
	size_t users;
};

void soft_rules_init(struct soft_rules *rules)
{
	*rules = (struct soft_rules){ 0 };
	soft_list_init(&rules->masks);
}

void soft_rules_destroy(struct soft_rules *rules)
{
	free(rules->buckets);
}

/* Writes what @mask lets through to @masked, and returns its hash. */
static uint64_t apply(const struct soft_mask *mask, const union soft_fields *fields,
		      union soft_fields *masked)
{
	uint64_t hash = (uintptr_t)mask;

	for (size_t i = 0; i < SOFT_FIELD_WORDS; i++) {
		masked->words[i] = fields->words[i] & mask->bits.words[i];
		hash = (hash ^ masked->words[i]) * GOLDEN_RATIO;
		hash ^= hash >> 32;
	}
	return hash;
}

static struct soft_rule **bucket_of(const struct soft_rules *rules, uint64_t hash)
{
	return &rules->buckets[hash & (rules->bucket_count - 1)];
}

static void link_rule(struct soft_rules *rules, struct soft_rule *rule)
{
	rule->previous = bucket_of(rules, rule->hash);
	rule->next = *rule->previous;
	if (rule->next)
		rule->next->previous = &rule->next;
	*rule->previous = rule;
}

static bool grow(struct soft_rules *rules)
{
	size_t old_count = rules->bucket_count, count = soft_max(2 * old_count, FIRST_BUCKETS);
	struct soft_rule **old = rules->buckets;
	struct soft_rule **buckets = calloc(count, sizeof(struct soft_rule *));

	if (!buckets)
		return false;
	rules->buckets = buckets;
	rules->bucket_count = count;
	for (size_t i = 0; i < old_count; i++) {
		for (struct soft_rule *rule = old[i], *next; rule; rule = next) {
			next = rule->next;
			link_rule(rules, rule);
		}
	}
	free(old);
	return true;
}

static struct soft_mask *get_mask(struct soft_rules *rules, const union soft_fields *bits)
{
	struct soft_mask *mask;

	soft_list_for_each(known, &rules->masks, struct soft_mask, member)
		if (!memcmp(known->bits.words, bits->words, sizeof(bits->words)))
			return known;
	mask = calloc(1, sizeof(*mask));
	if (mask) {
		mask->bits = *bits;
		soft_list_append(&rules->masks, &mask->member);
	}
	return mask;
}

bool soft_rules_add(struct soft_rules *rules, struct soft_rule *rule, const union soft_fields *mask)
{
	if (2 * rules->count >= rules->bucket_count && !grow(rules))
		return false;
	rule->mask = get_mask(rules, mask);
	if (!rule->mask)
		return false;
	rule->mask->users++;
	rule->hash = apply(rule->mask, &rule->value, &rule->value);
	link_rule(rules, rule);
	rules->count++;
	return true;
}

void soft_rules_remove(struct soft_rules *rules, struct soft_rule *rule)
{
	*rule->previous = rule->next;
	if (rule->next)
		rule->next->previous = rule->previous;
	rules->count--;
	if (!--rule->mask->users) {
		soft_list_remove(&rule->mask->member);
		free(rule->mask);
	}
}

/* Twice the rank, so that a rule that drops can stop just short of its own. */
static int32_t reach_of(const struct soft_rule *rule)
{
	return rule->passes_on ? INT32_MAX : 2 * rule->rank - rule->drops;
}

struct soft_rule *soft_rules_match(struct soft_rules *rules, const union soft_fields *fields)
{
	int32_t reach[SOFT_PORTS + 1];
	struct soft_rule *matches = NULL;

	for (size_t port = 0; port < ARRAY_SIZE(reach); port++)
		reach[port] = INT32_MAX;
	soft_list_for_each(mask, &rules->masks, struct soft_mask, member) {
		union soft_fields masked;
		uint64_t hash = apply(mask, fields, &masked);

		for (struct soft_rule *rule = *bucket_of(rules, hash); rule; rule = rule->next) {
			if (rule->hash != hash || rule->mask != mask ||
			    memcmp(rule->value.words, masked.words, sizeof(masked.words)) != 0)
				continue;
			rule->next_match = matches;
			matches = rule;
			if (reach_of(rule) < reach[rule->port])
				reach[rule->port] = reach_of(rule);
		}
	}
	for (struct soft_rule **link = &matches; *link;) {
		if (2 * (*link)->rank > reach[(*link)->port])
			*link = (*link)->next_match;
		else
			link = &(*link)->next_match;
	}
	return matches;
}
