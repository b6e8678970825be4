/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The Toeplitz hash. */
#include "transport/ethernet/rss.h"

static uint32_t key_window(const uint8_t *key, size_t bit)
{
	uint64_t bytes = 0;

	for (size_t i = 0; i <= sizeof(uint32_t); i++)
		bytes = bytes << 8 | key[bit / 8 + i];
	return bytes >> (8 - bit % 8);
}

void soft_rss_init(struct soft_rss *rss, const uint8_t key[SOFT_RSS_KEY_SIZE], uint32_t chosen)
{
	rss->chosen = chosen;
	for (size_t nibble = 0; nibble < ARRAY_SIZE(rss->terms); nibble++) {
		uint32_t *terms = rss->terms[nibble];

		terms[0] = 0;
		for (unsigned int value = 1; value < ARRAY_SIZE(rss->terms[0]); value++)
			terms[value] = terms[value & (value - 1)] ^
				       key_window(key, 4 * nibble + 3 - __builtin_ctz(value));
	}
}

uint32_t soft_rss_hash(const struct soft_rss *rss, const union soft_fields *fields)
{
	uint32_t present = (fields->layers & SOFT_HAS_IPV4 ? SOFT_RSS_IPV4 : 0) |
			   (fields->layers & SOFT_HAS_IPV6 ? SOFT_RSS_IPV6 : 0) |
			   (fields->layers & SOFT_HAS_TCP ? SOFT_RSS_TCP : 0) |
			   (fields->layers & SOFT_HAS_UDP ? SOFT_RSS_UDP : 0);
	const struct {
		uint32_t names;
		const void *bytes;
		size_t size;
	} inputs[] = {
		{ IBV_RX_HASH_SRC_IPV4 | IBV_RX_HASH_SRC_IPV6, fields->src_ip,
		  soft_ip_address_size(fields) },
		{ IBV_RX_HASH_DST_IPV4 | IBV_RX_HASH_DST_IPV6, fields->dst_ip,
		  soft_ip_address_size(fields) },
		{ IBV_RX_HASH_SRC_PORT_TCP | IBV_RX_HASH_SRC_PORT_UDP, &fields->src_port,
		  sizeof(fields->src_port) },
		{ IBV_RX_HASH_DST_PORT_TCP | IBV_RX_HASH_DST_PORT_UDP, &fields->dst_port,
		  sizeof(fields->dst_port) },
	};
	uint32_t hash = 0;
	size_t nibble = 0;

	for (size_t i = 0; i < ARRAY_SIZE(inputs); i++) {
		const uint8_t *bytes = inputs[i].bytes;

		if (!(inputs[i].names & present & rss->chosen))
			continue;
		for (size_t at = 0; at < inputs[i].size; at++, nibble += 2)
			hash ^= rss->terms[nibble][bytes[at] >> 4] ^
				rss->terms[nibble + 1][bytes[at] & 0xf];
	}
	return hash;
}
