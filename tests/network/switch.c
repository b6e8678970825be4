/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Frames between raw packet QPs: who gets them, and what goes wrong. */
#include "wire.h"

TEST_EACH(frames_of_every_size_arrive_whole, remote, 2)
{
	struct end *receiver = open_station(remote, NULL), *sender = open_station(false, NULL);

	steer(receiver, NULL, rule_for(1));
	for (int i = 0; i < 100; i++) {
		uint32_t most = LONGEST_FRAME - LINK_HEADER;
		struct frame frame =
			make_frame(HEADERS(.to = 1), NULL, i < 2 ? i * most : random_size(most));

		post_inbox(receiver, 0);
		send_frame(sender, &frame, frame.length < 200 && i % 2 ? IBV_SEND_INLINE : 0);
		expect_eq(expect_frame(receiver, 0, &frame).qp_num, receiver->self.qpn);
	}
}

TEST(each_station_gets_what_its_rules_ask_for)
{
	struct end *one = open_station(true, NULL), *two = open_station(true, NULL);
	struct end *sender = open_station(false, NULL), *stations[] = { one, two };
	struct frame shared = make_frame(HEADERS(.to = MULTICAST | 7), NULL, 100);

	for (unsigned int i = 0; i < 2; i++) {
		steer(stations[i], NULL, rule_for(i));
		steer(stations[i], NULL, rule_for(MULTICAST | 7));
		for (int id = 0; id < 3; id++)
			post_inbox(stations[i], id);
	}
	for (unsigned int i = 0; i < 3; i++) {
		struct frame frame = make_frame(HEADERS(.to = i), NULL, 100);

		send_frame(sender, &frame, 0);
		if (i < 2)
			expect_frame(stations[i], 0, &frame);
	}
	send_frame(sender, &shared, 0);
	for (int i = 0; i < 2; i++) {
		expect_frame(stations[i], 1, &shared);
		expect_quiet(stations[i]);
	}
}

static void post_stream(struct end *sender, int count)
{
	struct frame frame = make_frame(HEADERS(.to = 1), NULL, 1000);

	memcpy(sender->buffer, frame.bytes, frame.length);
	for (int i = 0; i < count; i++)
		post_send(sender, IBV_WR_SEND, .id = i, .length = frame.length);
}

/* Far more than a ring holds, so the sender stops and resumes between its two receivers. */
TEST(a_stream_reaches_two_stations_once_each)
{
	struct end *stations[] = { open_station(true, NULL), open_station(true, NULL) };
	struct end *sender = open_station(false, NULL);

	for (int i = 0; i < 2; i++) {
		steer(stations[i], NULL, i ? rule_for(1) : RULE(.type = IBV_FLOW_ATTR_ALL_DEFAULT));
		for (int id = 0; id <= 1000; id++)
			post_receive(stations[i], .id = id, .length = 2000);
	}
	post_stream(sender, 1000);
	for (int id = 0; id < 1000; id++) {
		expect_sent(sender, id, OK);
		expect_received(stations[0], id, OK);
		expect_received(stations[1], id, OK);
	}
	expect_quiet(stations[0]);
	expect_quiet(stations[1]);
}

TEST_EACH(a_dead_or_stopped_station_holds_nobody_up, dies, 2)
{
	struct end *listener = open_station(true, NULL), *sender = open_station(false, NULL);

	steer(listener, NULL, rule_for(1));
	end_stop(listener);
	post_stream(sender, 1000);
	if (dies)
		end_kill(listener);
	for (int id = 0; id < 1000; id++)
		expect_sent(sender, id, OK);
	if (!dies)
		end_resume(listener);
}

TEST_EACH(only_multicast_returns_to_its_sender, blocked, 2)
{
	struct end *end = open_station(
		false, RAW(.create_flags = blocked ? IBV_QP_CREATE_BLOCK_SELF_MCAST_LB : 0));
	struct frame unicast = make_frame(HEADERS(.to = 1), NULL, 50);
	struct frame multicast = make_frame(HEADERS(.to = MULTICAST), NULL, 50);

	steer(end, NULL, RULE(.type = IBV_FLOW_ATTR_ALL_DEFAULT));
	post_inbox(end, 0);
	send_frame(end, &unicast, 0);
	send_frame(end, &multicast, 0);
	if (!blocked)
		expect_frame(end, 0, &multicast);
	expect_quiet(end);
}

TEST(a_multicast_attachment_is_a_mac_address)
{
	struct end *member = open_station(false, NULL), *sender = open_station(false, NULL);
	struct frame frame = make_frame(HEADERS(.to = MULTICAST | 9), NULL, 50);
	union ibv_gid gid = { 0 };

	expect_eq(ibv_attach_mcast(member->qp, &gid, 0), EINVAL);
	write_mac(gid.raw + 10, MULTICAST | 9);
	expect_ok(ibv_attach_mcast(member->qp, &gid, 0));
	expect_ok(ibv_attach_mcast(member->qp, &gid, 0));
	expect_eq(destroy(member, member->qp), EBUSY);
	post_inbox(member, 0);
	post_inbox(member, 1);
	send_frame(sender, &frame, 0);
	expect_frame(member, 0, &frame);
	expect_ok(ibv_detach_mcast(member->qp, &gid, 0));
	expect_eq(ibv_detach_mcast(member->qp, &gid, 0), EINVAL);
	send_frame(sender, &frame, 0);
	expect_quiet(member);
}

TEST(a_frame_with_no_buffer_is_lost)
{
	struct end *receiver = open_station(false, NULL), *sender = open_station(false, NULL);
	struct frame lost = make_frame(HEADERS(.to = 1), NULL, 50);
	struct frame kept = make_frame(HEADERS(.to = 1), NULL, 70);

	steer(receiver, NULL, rule_for(1));
	send_frame(sender, &lost, 0);
	expect_quiet(receiver);
	post_inbox(receiver, 0);
	send_frame(sender, &kept, 0);
	expect_frame(receiver, 0, &kept);
}

TEST_EACH(a_bad_send_fails_and_flushes, fault, 3)
{
	struct end *end = open_station(false, NULL);
	const uint32_t lengths[] = { LINK_HEADER - 1, LONGEST_FRAME + 1, 100 };

	perform(end, fault < 2 ? IBV_WC_LOC_LEN_ERR : IBV_WC_LOC_PROT_ERR, IBV_WR_SEND,
		.length = lengths[fault], .lkey = end->lkey + (fault == 2));
	perform(end, IBV_WC_WR_FLUSH_ERR, IBV_WR_SEND, .length = 100);
	end_move(end, IBV_QPS_RTS);
	perform(end, OK, IBV_WR_SEND, .length = 100);
	expect_eq(try_send(end, REQUEST(.opcode = IBV_WR_SEND_WITH_IMM, .length = 100)), EINVAL);
}

TEST_EACH(a_bad_receive_fails_the_qp, bad_key, 2)
{
	struct end *receiver = open_station(false, NULL), *sender = open_station(false, NULL);
	struct frame frame = make_frame(HEADERS(.to = 1), NULL, 100);

	steer(receiver, NULL, rule_for(1));
	post_receive(receiver, .length = frame.length - !bad_key, .lkey = receiver->lkey + bad_key);
	post_inbox(receiver, 1);
	send_frame(sender, &frame, 0);
	expect_received(receiver, 0, bad_key ? IBV_WC_LOC_PROT_ERR : IBV_WC_LOC_LEN_ERR);
	expect_received(receiver, 1, IBV_WC_WR_FLUSH_ERR);
	expect_state(receiver, IBV_QPS_ERR);
	expect_memory(receiver);
}

TEST(an_infiniband_device_neither_offers_nor_makes_any_of_it)
{
	struct end *end = end_open(CONFIG(.device = "soft_0"), false);
	struct ibv_qp_init_attr_ex attr = qp_init_attributes(end, INITIATOR);
	struct ibv_wq_init_attr wq = { .max_wr = 1, .pd = end->pd, .cq = end->recv_cq };

	expect_eq(end->device.raw_packet_caps | end->device.max_wq_type_rq |
			  end->device.tso_caps.max_tso,
		  0);
	expect(!(exp_attributes(end).comp_mask & IBV_EXP_DEVICE_ATTR_MP_RQ));
	attr.qp_type = IBV_QPT_RAW_PACKET;
	expect_null(ibv_create_qp_ex(end->context, &attr), EOPNOTSUPP);
	expect(strstr(ibv_exp_last_error(), ":eth"));
	expect_null(ibv_create_wq(end->context, &wq), EOPNOTSUPP);
}
