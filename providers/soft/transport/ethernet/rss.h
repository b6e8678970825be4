/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Receive-side scaling: the Toeplitz hash of the chosen fields of a frame. */
#ifndef SOFT_TRANSPORT_ETHERNET_RSS_H
#define SOFT_TRANSPORT_ETHERNET_RSS_H

#include "transport/ethernet/packet.h"

#define SOFT_RSS_KEY_SIZE 40
/* Each bit of input needs the 32 bits of the key that start at its place. */
#define SOFT_RSS_INPUT_SIZE (SOFT_RSS_KEY_SIZE - 4)

#define SOFT_RSS_IPV4 (IBV_RX_HASH_SRC_IPV4 | IBV_RX_HASH_DST_IPV4)
#define SOFT_RSS_IPV6 (IBV_RX_HASH_SRC_IPV6 | IBV_RX_HASH_DST_IPV6)
#define SOFT_RSS_TCP (IBV_RX_HASH_SRC_PORT_TCP | IBV_RX_HASH_DST_PORT_TCP)
#define SOFT_RSS_UDP (IBV_RX_HASH_SRC_PORT_UDP | IBV_RX_HASH_DST_PORT_UDP)
#define SOFT_RSS_FIELDS (SOFT_RSS_IPV4 | SOFT_RSS_IPV6 | SOFT_RSS_TCP | SOFT_RSS_UDP)

struct soft_rss {
	uint32_t chosen;
	/* The hash is linear, so each nibble of input adds a term of its own. */
	uint32_t terms[2 * SOFT_RSS_INPUT_SIZE][16];
};

void soft_rss_init(struct soft_rss *rss, const uint8_t key[SOFT_RSS_KEY_SIZE], uint32_t chosen);

/* Chosen fields that the frame lacks are left out. */
uint32_t soft_rss_hash(const struct soft_rss *rss, const union soft_fields *fields);

#endif
