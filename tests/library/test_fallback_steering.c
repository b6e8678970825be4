/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The fallbacks for work queues, hashing, flows and tag matching. */
#include "mock.h"

static struct ibv_exp_wq_init_attr wq_attr(void)
{
	return (struct ibv_exp_wq_init_attr){ .wq_context = &mock,
					      .max_recv_wr = 8,
					      .max_recv_sge = 2,
					      .pd = mock.pd,
					      .cq = mock.cq };
}

static struct ibv_exp_wq *make_wq(void)
{
	struct ibv_exp_wq_init_attr attr = wq_attr();

	return MADE(ibv_exp_create_wq(mock.context, &attr));
}

TEST(create_wq_translates_its_options)
{
	struct ibv_exp_wq_init_attr attr;
	struct ibv_exp_wq *wq;

	mock_start();
	attr = wq_attr();
	attr.comp_mask = IBV_EXP_CREATE_WQ_FLAGS | IBV_EXP_CREATE_WQ_VLAN_OFFLOADS;
	attr.flags = IBV_EXP_CREATE_WQ_FLAG_RX_END_PADDING | IBV_EXP_CREATE_WQ_FLAG_DELAY_DROP;
	attr.vlan_offloads = IBV_EXP_RECEIVE_WQ_CVLAN_STRIP;
	wq = MADE(ibv_exp_create_wq(mock.context, &attr));
	EQ(mock.wq_init.create_flags, IBV_WQ_FLAGS_PCI_WRITE_END_PADDING | IBV_WQ_FLAGS_DELAY_DROP |
					      IBV_WQ_FLAGS_CVLAN_STRIPPING);
	ck_assert(mock.wq_init.comp_mask == IBV_WQ_INIT_ATTR_FLAGS && attr.max_recv_wr == 9);
	ck_assert(wq->wq_context == &mock && wq->cq == mock.cq && wq->pd == mock.pd &&
		  wq->wq_num == 704 && wq->state == IBV_EXP_WQS_RESET);

	attr.vlan_offloads = IBV_EXP_RECEIVE_WQ_CVLAN_INSERTION;
	NOT_MADE(ibv_exp_create_wq(mock.context, &attr), EOPNOTSUPP, "CVLAN_INSERTION");
	attr.comp_mask = IBV_EXP_CREATE_WQ_MP_RQ;
	NOT_MADE(ibv_exp_create_wq(mock.context, &attr), EOPNOTSUPP, "MP_RQ");
	attr.wq_type = IBV_EXP_WQT_SRQ;
	NOT_MADE(ibv_exp_create_wq(mock.context, &attr), EOPNOTSUPP, "WQT_SRQ");
	OK(ibv_exp_destroy_wq(wq));
	EQ(mock.objects, 3);
}

TEST(a_wq_changes_state_and_takes_receives)
{
	struct ibv_exp_wq_attr attr = { IBV_EXP_WQ_ATTR_RESERVED - 1, IBV_EXP_WQS_RDY,
					IBV_EXP_WQS_RESET, 0 };
	struct ibv_exp_query_intf_params params = { .intf = IBV_EXP_INTF_WQ };
	const struct ibv_exp_wq_family *family;
	enum ibv_exp_query_intf_status status;
	struct ibv_sge sges[3];
	struct ibv_exp_wq *wq;

	mock_start();
	params.obj = wq = make_wq();
	OK(ibv_exp_modify_wq(wq, &attr));
	ck_assert(wq->state == IBV_EXP_WQS_RDY && mock.wq_attr.wq_state == IBV_WQS_RDY);
	ck_assert(mock.wq_attr.flags_mask == IBV_WQ_FLAGS_CVLAN_STRIPPING && !mock.wq_attr.flags);
	REFUSED(ibv_exp_modify_wq(wq, &attr), EINVAL, "curr_wq_state");
	attr.wq_state = IBV_EXP_WQS_UNKNOWN;
	REFUSED(ibv_exp_modify_wq(wq, &attr), EINVAL, "wq_state is unknown");

	family = MADE(ibv_exp_query_intf(mock.context, &params, &status));
	OK(family->recv_sg_list(wq, sges, 2));
	OK(family->recv_burst(wq, sges, 3));
	ck_assert(mock.recv_count == 4 && mock.recvs[0].num_sge == 2 &&
		  mock.recvs[3].sg_list == &sges[2] && mock.recvs[3].num_sge == 1);
}

TEST(a_hashing_qp_gets_the_stable_table)
{
	uint8_t key[40];
	struct ibv_exp_rx_hash_conf hash = { IBV_EXP_RX_HASH_FUNC_TOEPLITZ, sizeof(key), key,
					     IBV_EXP_RX_HASH_DST_PORT_UDP | IBV_EXP_RX_HASH_INNER,
					     NULL };
	struct ibv_exp_qp_init_attr attr = {
		.qp_type = IBV_QPT_RAW_PACKET,
		.comp_mask = IBV_EXP_QP_INIT_ATTR_PD | IBV_EXP_QP_INIT_ATTR_RX_HASH |
			     IBV_EXP_QP_INIT_ATTR_PORT,
		.rx_hash_conf = &hash,
		.port_num = 1,
	};
	struct ibv_exp_wq *wqs[4] = { 0 };
	struct ibv_exp_rwq_ind_table_init_attr table = { .log_ind_tbl_size = 2, .ind_tbl = wqs };

	mock_start();
	NOT_MADE(ibv_exp_create_rwq_ind_table(mock.context, &table), ENOSYS, "log_ind_tbl_size");
	mock.attr.rss_caps = (struct ibv_rss_caps){ .max_rwq_indirection_tables = 1,
						    .max_rwq_indirection_table_size = 4 };
	wqs[0] = wqs[2] = make_wq();
	NOT_MADE(ibv_exp_create_rwq_ind_table(mock.context, &table), EINVAL, "ind_tbl");
	wqs[1] = wqs[3] = make_wq();
	hash.rwq_ind_tbl = MADE(ibv_exp_create_rwq_ind_table(mock.context, &table));
	ck_assert(mock.table[2] == wqs[0]->wq_num && mock.table[3] == wqs[1]->wq_num &&
		  hash.rwq_ind_tbl->ind_tbl_num == 900);
	wqs[3] = (void *)hash.rwq_ind_tbl;
	NOT_MADE(ibv_exp_create_rwq_ind_table(mock.context, &table), EINVAL, "another kind");
	table.log_ind_tbl_size = 200;
	NOT_MADE(ibv_exp_create_rwq_ind_table(mock.context, &table), EINVAL, "hold 4 entries");

	attr.pd = mock.pd;
	MADE(ibv_exp_create_qp(mock.context, &attr));
	EQ(mock.qp_init.comp_mask,
	   IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_RX_HASH | IBV_QP_INIT_ATTR_IND_TABLE);
	ck_assert(mock.qp_init.rwq_ind_tbl->ind_tbl_num == 900 &&
		  mock.qp_init.rx_hash_conf.rx_hash_key == key);
	EQ(mock.qp_init.rx_hash_conf.rx_hash_fields_mask,
	   IBV_RX_HASH_DST_PORT_UDP | IBV_RX_HASH_INNER);
	attr.cap.max_send_wr = 1;
	NOT_MADE(ibv_exp_create_qp(mock.context, &attr), EINVAL, "must be zero");
	hash.rx_hash_function = IBV_EXP_RX_HASH_FUNC_XOR;
	NOT_MADE(ibv_exp_create_qp(mock.context, &attr), EOPNOTSUPP, "XOR");
	OK(ibv_exp_destroy_rwq_ind_table(hash.rwq_ind_tbl));
}

struct exp_rule {
	struct ibv_exp_flow_attr attr;
	struct ibv_exp_flow_spec_eth eth;
	struct ibv_exp_flow_spec_ipv6 ipv6;
	char padding[8];
	struct ibv_exp_flow_spec_tcp_udp udp;
	struct ibv_exp_flow_spec_action_tag tag;
};

struct stable_rule {
	struct ibv_flow_attr attr;
	struct ibv_flow_spec_eth eth;
	struct ibv_flow_spec_ipv6 ipv6;
	struct ibv_flow_spec_tcp_udp udp;
	struct ibv_flow_spec_action_tag tag;
};

static const struct exp_rule sample_rule = {
	.attr = { .type = IBV_EXP_FLOW_ATTR_SNIFFER,
		  .priority = 3,
		  .num_of_specs = 4,
		  .port = 1,
		  .reserved = 9 },
	.eth = { IBV_EXP_FLOW_SPEC_ETH,
		 sizeof(sample_rule.eth),
		 { .vlan_tag = 4 },
		 { .dst_mac = { 5 } } },
	.ipv6 = { IBV_EXP_FLOW_SPEC_IPV6,
		  sizeof(sample_rule.ipv6) + 8,
		  { { 6 }, { [15] = 7 } },
		  { { 8 }, { [15] = 9 } } },
	.padding = "garbage",
	.udp = { IBV_EXP_FLOW_SPEC_UDP | IBV_EXP_FLOW_SPEC_INNER,
		 sizeof(sample_rule.udp),
		 { 10, 11 },
		 { 12, 13 } },
	.tag = { IBV_EXP_FLOW_SPEC_ACTION_TAG, sizeof(sample_rule.tag), 14 },
};

TEST(a_rule_is_rebuilt_spec_by_spec)
{
	static const struct stable_rule expected = {
		.attr = { .type = IBV_FLOW_ATTR_SNIFFER,
			  .size = sizeof(expected),
			  .priority = 3,
			  .num_of_specs = 4,
			  .port = 1 },
		.eth = { IBV_FLOW_SPEC_ETH,
			 sizeof(expected.eth),
			 { .vlan_tag = 4 },
			 { .dst_mac = { 5 } } },
		.ipv6 = { IBV_FLOW_SPEC_IPV6,
			  sizeof(expected.ipv6),
			  { .src_ip = { 6 }, .dst_ip = { [15] = 7 } },
			  { .src_ip = { 8 }, .dst_ip = { [15] = 9 } } },
		.udp = { IBV_FLOW_SPEC_UDP | IBV_FLOW_SPEC_INNER,
			 sizeof(expected.udp),
			 { 10, 11 },
			 { 12, 13 } },
		.tag = { IBV_FLOW_SPEC_ACTION_TAG, sizeof(expected.tag), 14 },
	};
	struct exp_rule rule = sample_rule;
	struct ibv_exp_flow *flow;

	mock_start();
	flow = MADE(ibv_exp_create_flow(mock.qp, &rule.attr));
	ck_assert(!memcmp(mock.flow, (const char *)&expected, sizeof(expected)));
	EQ(rule.attr.reserved, 0);
	mock.error = EIO;
	REFUSED(ibv_exp_destroy_flow(flow), EIO, "");
	mock.error = 0;
	OK(ibv_exp_destroy_flow(flow));
	EQ(mock.objects, 3);
}

TEST(a_rule_that_cannot_be_kept_exactly_is_refused)
{
	struct exp_rule rule = sample_rule;

	mock_start();
	rule.tag.type |= IBV_EXP_FLOW_SPEC_INNER;
	NOT_MADE(ibv_exp_create_flow(mock.qp, &rule.attr), EINVAL, "spec 3 has the unknown type");
	rule.udp.size = 0;
	NOT_MADE(ibv_exp_create_flow(mock.qp, &rule.attr), EINVAL, "spec 2 has size 0");
	rule.eth.type = IBV_EXP_FLOW_SPEC_IB;
	NOT_MADE(ibv_exp_create_flow(mock.qp, &rule.attr), EOPNOTSUPP, "SPEC_IB");
	rule.attr.type = 4;
	NOT_MADE(ibv_exp_create_flow(mock.qp, &rule.attr), EINVAL, "type");
	rule.attr.flags = IBV_EXP_FLOW_ATTR_FLAGS_ALLOW_LOOP_BACK;
	NOT_MADE(ibv_exp_create_flow(mock.qp, &rule.attr), EOPNOTSUPP, "LOOP_BACK");
}

TEST(srq_types_need_their_members)
{
	struct ibv_exp_create_srq_attr attr = { .base = { &mock, { .max_wr = 3 } } };

	mock_start();
	attr.pd = mock.pd;
	SAME(MADE(ibv_exp_create_srq(mock.context, &attr))->srq_context, &mock);
	EQ(attr.base.attr.max_wr, 4);
	attr.srq_type = IBV_EXP_SRQT_XRC;
	NOT_MADE(ibv_exp_create_srq(mock.context, &attr), EINVAL, "xrcd");
	attr.comp_mask = IBV_EXP_CREATE_SRQ_CQ | IBV_EXP_CREATE_SRQ_XRCD;
	attr.cq = mock.cq;
	attr.xrcd = MADE(ibv_open_xrcd(mock.context, NULL));
	MADE(ibv_exp_create_srq(mock.context, &attr));
	ck_assert(mock.srq_init.srq_type == IBV_SRQT_XRC && mock.srq_init.xrcd == attr.xrcd &&
		  mock.srq_init.cq == mock.cq);
	attr.comp_mask |= IBV_EXP_CREATE_SRQ_MP_WR;
	NOT_MADE(ibv_exp_create_srq(mock.context, &attr), EOPNOTSUPP, "MP_WR");
	attr.srq_type = 2;
	NOT_MADE(ibv_exp_create_srq(mock.context, &attr), EINVAL, "srq_type");
}

TEST(tags_are_posted_and_reported)
{
	struct ibv_exp_create_srq_attr attr = { .srq_type = IBV_EXP_SRQT_TAG_MATCHING,
						.comp_mask = IBV_EXP_CREATE_SRQ_CQ |
							     IBV_EXP_CREATE_SRQ_TM,
						.tm_cap = { 5, 6 } };
	struct ibv_exp_ops_wr *bad, ops[] = {
		{ 1,
		  &ops[1],
		  IBV_EXP_WR_TAG_ADD,
		  IBV_EXP_OPS_TM_SYNC,
		  { 2, 0, { 3, NULL, 0, 4, 5 } } },
		{ 2, &ops[2], IBV_EXP_WR_TAG_DEL, IBV_EXP_OPS_SIGNALED, { .handle = 77 } },
		{ 3, NULL, 9, 0, { 0 } },
	};
	struct ibv_exp_cq_init_attr plain = { 0 };
	struct ibv_exp_wc wc;
	struct ibv_srq *srq;

	mock_start();
	attr.pd = mock.pd;
	attr.cq = mock.cq;
	NOT_MADE(ibv_exp_create_srq(mock.context, &attr), EOPNOTSUPP, "no tag matching");
	mock.attr.tm_caps.max_num_tags = 8;
	NOT_MADE(ibv_exp_create_srq(mock.context, &attr), EOPNOTSUPP, "ibv_exp_create_cq");
	attr.cq = MADE(ibv_exp_create_cq(mock.context, 4, NULL, NULL, 0, &plain));
	srq = MADE(ibv_exp_create_srq(mock.context, &attr));
	ck_assert(mock.srq_init.srq_type == IBV_SRQT_TM && mock.srq_init.tm_cap.max_ops == 6);

	REFUSED(ibv_exp_post_srq_ops(srq, ops, &bad), EINVAL, "opcode");
	ck_assert(bad == &ops[2] && ops[0].tm.handle == 501 && mock.tag_count == 2);
	ck_assert(mock.tags[0].flags == IBV_OPS_TM_SYNC && mock.tags[0].tm.unexpected_cnt == 2 &&
		  mock.tags[0].tm.add.mask == 5);
	ck_assert(mock.tags[1].opcode == IBV_WR_TAG_DEL && mock.tags[1].tm.handle == 77);

	mock.completions[0].tm_info = (struct ibv_wc_tm_info){ 4, 9 };
	mock_complete((struct ibv_wc){ .status = IBV_WC_TM_RNDV_INCOMPLETE,
				       .opcode = IBV_WC_TM_RECV,
				       .wc_flags = IBV_WC_TM_MATCH });
	EQ(ibv_exp_poll_cq(attr.cq, 1, &wc, sizeof(wc)), 1);
	ck_assert(wc.status == IBV_WC_SUCCESS && wc.exp_opcode == IBV_EXP_WC_TM_RECV &&
		  wc.tm_info.tag == 4 && wc.tm_info.priv == 9);
	ck_assert((wc.exp_wc_flags & IBV_EXP_WC_TM_RNDV_INCOMPLETE) &&
		  (wc.exp_wc_flags & IBV_EXP_WC_TM_MATCH));
}
