/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * The Ethernet parser stays within any frame, and accepts the checksums that it has set. It gets a
 * block of exactly the frame's size, since within a ring no sanitizer would see an overrun.
 */
#include "transport/ethernet/packet.c" /* NOLINT(bugprone-suspicious-include) */

#undef ARRAY_SIZE

#include <stdlib.h>

#include "input.h"

void fuzz_prepare(void)
{
}

void fuzz_one(void)
{
	static const uint16_t types[] = { ETH_P_IP, ETH_P_IPV6, ETH_P_8021Q, ETH_P_ARP };
	uint32_t length = ETH_HLEN + take_below(200), header = take_below(length + 1);
	uint16_t type = TAKE_FROM(types), flags;
	uint8_t *frame = made(malloc(length));
	struct soft_packet before, after;

	take_bytes(frame, length);
	put16(frame + SOFT_VLAN_OFFSET, type);
	if (soft_packet_is_tso_header(frame, header))
		soft_packet_make_segment(frame, length, take_wild(0), 1 + take_below(200), false);
	soft_packet_parse(&before, frame, length);
	soft_packet_verify(&before, frame, length);

	soft_packet_set_checksums(frame, length);
	soft_packet_parse(&after, frame, length);
	expect_ok(memcmp(before.fields.words, after.fields.words, sizeof(after.fields.words)));
	flags = soft_packet_verify(&after, frame, length);
	expect(!(after.fields.layers & SOFT_HAS_IP) || (flags & IBV_EXP_CQ_RX_IP_CSUM_OK));
	expect(!transport_checksum_offset(&after, length) ||
	       (flags & IBV_EXP_CQ_RX_TCP_UDP_CSUM_OK));
	free(frame);
}
