/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* UD: addressing, the GRH, Q_Keys and multicast. */
#include <arpa/inet.h>

#include "support/traffic.h"

enum {
	GROUP_LID = 0xc001,
	MULTICAST_QPN = 0xffffff
};
static const union ibv_gid group = { .raw = { 0xff, 0x12, 0x40, 0x1b, [15] = 7 } };

TEST_EACH(a_datagram_names_its_sender_well_enough_for_a_reply, variant, 4)
{
	bool global = variant % 2;
	struct ibv_ah_attr path;
	struct ibv_grh *grh;
	struct ibv_wc wc;

	pair_open(.transport = UD, .way = variant / 2 ? RINGS : ONE_PROCESS,
		  .global_route = global);
	post_receive(client, .length = KIB);
	perform(server, OK, IBV_WR_SEND, .length = 100);
	wc = expect_received(client, 0, OK);
	expect_eq(wc.src_qp, server->self.qpn);
	expect_eq(wc.slid, server->self.lid);
	expect_eq(wc.wc_flags, global ? IBV_WC_GRH : 0);
	grh = (struct ibv_grh *)client->buffer;
	if (global) {
		expect_eq(ntohl(grh->version_tclass_flow) >> 28, 6);
		expect_eq(grh->next_hdr, 0x1b);
		expect_ok(memcmp(&grh->sgid, &server->self.gid, sizeof(grh->sgid)));
		expect_ok(memcmp(&grh->dgid, &client->self.gid, sizeof(grh->dgid)));
	}
	expect_ok(ibv_init_ah_from_wc(client->context, 1, &wc, grh, &path));
	expect(path.dlid == server->self.lid && path.is_global == global);
	client->ah = own(client, ibv_create_ah_from_wc(client->pd, &wc, grh, 1));
	end_load(client);
	expect_delivery(client, server, 100);
}

TEST(the_route_header_carries_the_senders_choices)
{
	struct ibv_ah_attr path;
	struct ibv_grh *grh;
	union ibv_gid source;

	pair_open(.transport = UD, .global_route = true);
	path = path_to_target(client);
	path.sl = 5;
	path.grh.sgid_index = 2;
	path.grh.flow_label = 0xabcde;
	path.grh.traffic_class = 0x12;
	path.grh.hop_limit = 9;
	expect_ok(ibv_query_gid(server->context, 1, 3, &path.grh.dgid));
	expect_ok(ibv_query_gid(client->context, 1, 2, &source));
	client->ah = own(client, ibv_create_ah(client->pd, &path));
	post_receive(server, .length = KIB);
	perform(client, OK, IBV_WR_SEND, .length = 100);
	expect_eq(expect_received(server, 0, OK).sl, 5);
	grh = (struct ibv_grh *)server->buffer;
	expect_eq(ntohl(grh->version_tclass_flow), 0x612abcde);
	expect_eq(grh->hop_limit, 9);
	expect_ok(memcmp(&grh->sgid, &source, sizeof(source)));
	expect_ok(memcmp(&grh->dgid, &path.grh.dgid, sizeof(source)));
}

TEST_EACH(a_wrong_q_key_is_dropped_and_counted, way, 2)
{
	struct ibv_port_attr port;

	pair_open(.transport = UD, .way = way);
	post_receive(client, .length = KIB);
	perform(server, OK, IBV_WR_SEND, .length = 1, .qkey = QKEY + 1);
	/* The top bit asks for the sender's own Q_Key. */
	perform(server, OK, IBV_WR_SEND, .length = 2, .qkey = 0x80000000);
	expect_eq(expect_received(client, 0, OK).byte_len, GRH_BYTES + 2);
	expect_ok(ibv_query_port(client->context, 1, &port));
	expect_eq(port.qkey_viol_cntr, client->port.qkey_viol_cntr + 1);
}

TEST(undeliverable_datagrams_vanish)
{
	pair_open(.transport = UD);
	perform(client, OK, IBV_WR_SEND, .length = 1);
	client->target.qpn ^= 0x555;
	perform(client, OK, IBV_WR_SEND, .length = 2);
	client->target.qpn ^= 0x555;
	sleep_ms(5 * QUIET_MS);
	expect_quiet(server);
	expect_delivery(client, server, 100);
}

TEST(a_datagram_must_fit_the_mtu_and_the_receive)
{
	pair_open(.transport = UD);
	post_receive(server, .length = GRH_BYTES + 99);
	perform(client, OK, IBV_WR_SEND, .length = 100);
	expect_received(server, 0, IBV_WC_LOC_LEN_ERR);
	perform(client, IBV_WC_LOC_LEN_ERR, IBV_WR_SEND, .length = 4097);
}

static void join(struct end *end, void *unused)
{
	(void)unused;
	/* A second attachment must not mean a second copy. */
	expect_ok(ibv_attach_mcast(end->qp, &group, GROUP_LID));
	expect_ok(ibv_attach_mcast(end->qp, &group, GROUP_LID));
}

static void leave(struct end *end, void *unused)
{
	(void)unused;
	expect_eq(destroy(end, end->qp), EBUSY);
	expect_ok(ibv_detach_mcast(end->qp, &group, GROUP_LID));
	expect_eq(ibv_detach_mcast(end->qp, &group, GROUP_LID), EINVAL);
}

TEST(multicast_reaches_each_member_once)
{
	struct end *members[4];

	for (int i = 0; i < 4; i++) {
		members[i] = end_open(CONFIG(.transport = UD, .global_route = true,
					     .device = i % 2 ? "soft_0" : "soft_1"),
				      i < 2);
		end_create_qp(members[i], INITIATOR);
		members[i]->target =
			(struct address){ .lid = GROUP_LID, .gid = group, .qpn = MULTICAST_QPN };
		end_bring_up(members[i], &patient_link, IBV_QPS_RTS);
		end_run(members[i], join, NULL, 0);
		for (size_t id = 0; id < 8; id++)
			post_receive(members[i], .id = id, .length = KIB);
	}
	/* The sender is a member too, and the last to leave. */
	for (int left = 0; left < 4; left++) {
		perform(members[3], OK, IBV_WR_SEND, .local = 2 * KIB, .length = 100 + left);
		for (int i = left; i < 4; i++) {
			struct ibv_wc wc = expect_received(members[i], (uint64_t)left, OK);

			expect(wc.byte_len == 140U + left && (wc.wc_flags & IBV_WC_GRH));
			end_load(members[i]);
			expect_ok(memcmp(members[i]->model + offsetof(struct ibv_grh, dgid), &group,
					 sizeof(group)));
			expect_ok(memcmp(members[i]->model + GRH_BYTES, members[3]->model + 2 * KIB,
					 100 + left));
		}
		end_run(members[left], leave, NULL, 0);
	}
	for (int i = 0; i < 4; i++)
		expect_quiet(members[i]);
}

TEST(only_ud_qps_join_and_only_multicast_groups)
{
	struct end *connected = end_with_qp(CONFIG(.transport = RC));
	struct end *end = end_with_qp(CONFIG(.transport = UD));

	expect_eq(ibv_attach_mcast(connected->qp, &group, GROUP_LID), EINVAL);
	expect_eq(ibv_attach_mcast(end->qp, &end->self.gid, GROUP_LID), EINVAL);
	expect_eq(ibv_attach_mcast(end->qp, &group, end->self.lid), EINVAL);
}

TEST(groups_and_members_stop_at_the_reported_limits)
{
	struct end *end = end_with_qp(CONFIG(.transport = UD, .depth = 1));
	const struct ibv_device_attr *limits = &end->device.orig_attr;
	struct ibv_qp_init_attr_ex attr = qp_init_attributes(end, INITIATOR);
	union ibv_gid gid = group;

	for (int i = 0; i <= limits->max_mcast_grp; i++) {
		gid.global.interface_id = (uint64_t)i;
		expect_eq(ibv_attach_mcast(end->qp, &gid, GROUP_LID),
			  i < limits->max_mcast_grp ? 0 : ENOMEM);
	}
	for (int i = 0; i < limits->max_mcast_grp; i++) {
		gid.global.interface_id = (uint64_t)i;
		expect_ok(ibv_detach_mcast(end->qp, &gid, GROUP_LID));
	}
	for (int i = 0; i <= limits->max_mcast_qp_attach; i++)
		expect_eq(ibv_attach_mcast(made(ibv_create_qp_ex(end->context, &attr)), &group,
					   GROUP_LID),
			  i < limits->max_mcast_qp_attach ? 0 : ENOMEM);
	/* Closing the context detaches and destroys them. */
	end->owned_count = 0;
}

static void flood(struct end *end, void *count)
{
	for (uint32_t i = 0; i < *(uint32_t *)count; i++)
		post_send(end, IBV_WR_SEND_WITH_IMM, .length = PAGE, .word = i);
}

TEST_EACH(a_flood_is_not_lost_while_receives_last, multicast, 2)
{
	enum {
		FLOOD = 2000
	};

	pair_create(CONFIG(.transport = UD, .way = RINGS, .depth = FLOOD, .global_route = true));
	pair_connect(&patient_link);
	if (multicast) {
		join(client, NULL);
		server->target =
			(struct address){ .lid = GROUP_LID, .gid = group, .qpn = MULTICAST_QPN };
		end_bring_up(server, &patient_link, IBV_QPS_RTS);
	}
	for (uint64_t id = 0; id < FLOOD; id++)
		post_receive(client, .id = id, .length = 2 * PAGE);
	end_run(server, flood, &(uint32_t){ FLOOD }, sizeof(uint32_t));
	for (uint64_t id = 0; id < FLOOD; id++)
		expect_eq(expect_received(client, id, OK).imm_data, id);
	if (multicast)
		leave(client, NULL);
}
