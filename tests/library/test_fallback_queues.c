/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What the fallbacks for queries, QPs, CQs and posting hand to the stable verbs. */
#include "mock.h"

#define EVERYTHING UINT32_MAX

TEST(query_device_reports_only_what_the_device_has)
{
	struct ibv_exp_device_attr attr;

	mock.attr.orig_attr.atomic_cap = IBV_ATOMIC_HCA;
	memset(&attr, 0xff, sizeof(attr));
	OK(ibv_exp_query_device(mock_open(), &attr));
	ck_assert(attr.vendor_part_id == 42 && attr.phys_port_cnt == 1 &&
		  attr.exp_atomic_cap == IBV_EXP_ATOMIC_HCA);
	EQ(attr.comp_mask,
	   (uint32_t)(IBV_EXP_DEVICE_ATTR_EXP_CAP_FLAGS | IBV_EXP_DEVICE_ATTR_INLINE_RECV_SZ |
		      IBV_EXP_DEVICE_ATTR_MAX_CTX_RES_DOMAIN | IBV_EXP_DEVICE_ATTR_COMP_MASK_2) |
		   (attr.comp_mask &
		    (IBV_EXP_DEVICE_ATTR_EC_CAPS | IBV_EXP_DEVICE_ATTR_EC_GF_BASE)));
	EQ(attr.comp_mask_2, 0);
	EQ(attr.exp_device_cap_flags & ~IBV_EXP_DEVICE_EC_OFFLOAD,
	   IBV_EXP_DEVICE_MR_ALLOCATE | IBV_EXP_DEVICE_SHARED_MR);
	EQ(attr.max_dm_size, UINT64_MAX);
}

TEST(query_device_translates_by_name)
{
	struct ibv_exp_device_attr attr = { .comp_mask = EVERYTHING, .comp_mask_2 = EVERYTHING };
	struct ibv_context *context = mock_open();

	mock.attr = (struct ibv_device_attr_ex){
		.orig_attr.device_cap_flags = IBV_DEVICE_MEM_WINDOW | IBV_DEVICE_XRC,
		.device_cap_flags_ex =
			IBV_DEVICE_RAW_SCATTER_FCS | IBV_DEVICE_PCI_WRITE_END_PADDING,
		.odp_caps = { IBV_ODP_SUPPORT, { .rc_odp_caps = IBV_ODP_SUPPORT_READ } },
		.rss_caps = { 1 << IBV_QPT_RAW_PACKET, 3, 4,
			      IBV_RX_HASH_IPSEC_SPI | IBV_RX_HASH_SRC_IPV6, 1 },
		.tm_caps = { 1, 2, IBV_TM_CAP_RC, 4, 5 },
		.tso_caps = { 6, 7 },
		.packet_pacing_caps = { 8, 9, 10 },
		.pci_atomic_caps.swap = IBV_PCI_ATOMIC_OPERATION_8_BYTE_SIZE_SUP,
		.hca_core_clock = 11,
		.max_dm_size = 12,
	};
	OK(ibv_exp_query_device(context, &attr));
	/* Stock's bits 34 and 36 must not turn into UD_RSS and EXT_ATOMICS. */
	EQ(attr.exp_device_cap_flags & ~IBV_EXP_DEVICE_EC_OFFLOAD,
	   IBV_DEVICE_MEM_WINDOW | IBV_EXP_DEVICE_XRC | IBV_EXP_DEVICE_MEM_WINDOW |
		   IBV_EXP_DEVICE_SCATTER_FCS | IBV_EXP_DEVICE_ODP | IBV_EXP_DEVICE_MR_ALLOCATE |
		   IBV_EXP_DEVICE_SHARED_MR);
	EQ(attr.odp_caps.per_transport_caps.rc_odp_caps, IBV_EXP_ODP_SUPPORT_READ);
	ck_assert(attr.rx_hash_caps.supported_qps == IBV_EXP_QPT_RAW_PACKET &&
		  attr.rx_hash_caps.supported_packet_fields == IBV_EXP_RX_HASH_SRC_IPV6);
	ck_assert(attr.tm_caps.max_sge == 5 && attr.tso_caps.max_tso == 6 &&
		  attr.packet_pacing_caps.qp_rate_limit_max == 9 && attr.hca_core_clock == 11 &&
		  attr.max_dm_size == 12);
	ck_assert(attr.comp_mask_2 == IBV_EXP_DEVICE_ATTR_PCI_ATOMIC_CAPS &&
		  attr.pci_atomic_caps.swap == IBV_EXP_PCI_ATOMIC_OP_SIZE_SUP_8_BYTES);

	attr = (struct ibv_exp_device_attr){ .comp_mask = IBV_EXP_DEVICE_ATTR_MAX_DM_SIZE,
					     .comp_mask_2 = 77 };
	OK(ibv_exp_query_device(context, &attr));
	ck_assert(attr.comp_mask == IBV_EXP_DEVICE_ATTR_MAX_DM_SIZE && attr.comp_mask_2 == 77 &&
		  !attr.exp_device_cap_flags);
}

TEST(query_port_and_gid_keep_their_masks)
{
	struct ibv_exp_port_attr port = { .comp_mask = IBV_EXP_QUERY_PORT_ATTR_MASK1,
					  .mask1 = IBV_EXP_QUERY_PORT_LID };
	struct ibv_exp_gid_attr gid = { .comp_mask = IBV_EXP_QUERY_GID_ATTR_TYPE |
						     IBV_EXP_QUERY_GID_ATTR_GID };
	struct ibv_context *context = mock_open();

	OK(ibv_exp_query_port(context, 1, &port));
	ck_assert(port.lid == 7 && port.link_layer == IBV_LINK_LAYER_ETHERNET &&
		  port.comp_mask == IBV_EXP_QUERY_PORT_ATTR_MASK1);
	REFUSED(ibv_exp_query_port(context, 2, &port), EINVAL, "no such port");
	port.mask1 = EVERYTHING;
	REFUSED_AS(ibv_exp_query_port(context, 1, &port), -EINVAL, EINVAL, "mask1");
	port.comp_mask = 0;
	OK(ibv_exp_query_port(context, 1, &port));

	OK(ibv_exp_query_gid_attr(context, 1, 3, &gid));
	ck_assert(gid.type == IBV_EXP_ROCE_V2_GID_TYPE && gid.gid.raw[12] == 10);
	OK(ibv_exp_query_gid_attr(context, 1, 1, &gid));
	ck_assert(gid.type == IBV_EXP_IB_ROCE_V1_GID_TYPE && !gid.gid.raw[12]);
	REFUSED(ibv_exp_query_gid_attr(context, 1, 4, &gid), ENOENT, "GID 4");
}

TEST(the_clock_is_scaled_without_overflow)
{
	struct ibv_context *context = mock_open();
	struct ibv_exp_values values = { 0 };

	REFUSED_AS(ibv_exp_query_values(context, IBV_EXP_VALUES_HW_CLOCK_NS, &values), -EOPNOTSUPP,
		   EOPNOTSUPP, "no clock");
	mock.attr.hca_core_clock = 625000;
	OK(ibv_exp_query_values(context, IBV_EXP_VALUES_HW_CLOCK_NS | 0x100, &values));
	ck_assert(values.comp_mask == IBV_EXP_VALUES_HW_CLOCK_NS && !values.hwclock);
	EQ(values.hwclock_ns, UINT64_C(6400000000000001000));
	OK(ibv_exp_query_values(context, IBV_EXP_VALUES_HW_CLOCK, &values));
	EQ(values.hwclock, UINT64_C(4000000000000000625));
	REFUSED_AS(ibv_exp_query_values(context, IBV_EXP_VALUES_CLOCK_INFO, &values), -EINVAL,
		   EINVAL, "CLOCK_INFO");
}

TEST(create_qp_translates_its_attributes)
{
	struct ibv_exp_qp_init_attr attr = {
		.qp_type = IBV_QPT_RAW_PACKET,
		.comp_mask = IBV_EXP_QP_INIT_ATTR_PD | IBV_EXP_QP_INIT_ATTR_CREATE_FLAGS |
			     IBV_EXP_QP_INIT_ATTR_INL_RECV | IBV_EXP_QP_INIT_ATTR_ATOMICS_ARG |
			     IBV_EXP_QP_INIT_ATTR_MAX_TSO_HEADER,
		.exp_create_flags = IBV_EXP_QP_CREATE_SCATTER_FCS | IBV_EXP_QP_CREATE_EC_PARITY_EN,
		.max_inl_recv = 32,
		.max_atomic_arg = 32,
		.max_tso_header = 64,
	};

	mock_start();
	attr.pd = mock.pd;
	SAME(MADE(ibv_exp_create_qp(mock.context, &attr))->pd, mock.pd);
	EQ(mock.qp_init.comp_mask,
	   IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_CREATE_FLAGS | IBV_QP_INIT_ATTR_MAX_TSO_HEADER);
	ck_assert(mock.qp_init.create_flags == IBV_QP_CREATE_SCATTER_FCS &&
		  mock.qp_init.max_tso_header == 64);
	ck_assert(attr.max_inl_recv == 0 && attr.cap.max_send_wr == 1);

	attr.qp_type = IBV_QPT_UD;
	attr.comp_mask = IBV_EXP_QP_INIT_ATTR_PD | IBV_EXP_QP_INIT_ATTR_ASSOCIATED_QPN;
	attr.associated_qpn = 33;
	MADE(ibv_exp_create_qp(mock.context, &attr));
	ck_assert(mock.qp_init.create_flags == IBV_QP_CREATE_SOURCE_QPN &&
		  mock.qp_init.source_qpn == 33);
}

static const struct {
	enum ibv_qp_type type;
	uint32_t mask, flags;
	int error;
	const char *words;
} refused_qps[] = {
	{ IBV_EXP_QPT_DC_INI, 0, 0, EOPNOTSUPP, "DC_INI" },
	{ IBV_QPT_RC, 0, IBV_EXP_QP_CREATE_CROSS_CHANNEL, EOPNOTSUPP, "CROSS_CHANNEL" },
	{ IBV_QPT_RC, 0, IBV_EXP_QP_CREATE_IGNORE_SQ_OVERFLOW, EOPNOTSUPP, "IGNORE_SQ_OVERFLOW" },
	{ IBV_QPT_RC, 0, IBV_EXP_QP_CREATE_UMR, EOPNOTSUPP, "UMR" },
	{ IBV_QPT_RC, 0, 1, EINVAL, "exp_create_flags" },
	{ IBV_QPT_RC, IBV_EXP_QP_INIT_ATTR_QPG, 0, EOPNOTSUPP, "QPG" },
	{ IBV_QPT_RC, IBV_EXP_QP_INIT_ATTR_PEER_DIRECT, 0, EOPNOTSUPP, "PEER_DIRECT" },
	{ IBV_QPT_RC, IBV_EXP_QP_INIT_ATTR_MAX_TSO_HEADER, 0, EINVAL, "raw packet" },
	{ IBV_QPT_RC, IBV_EXP_QP_INIT_ATTR_ASSOCIATED_QPN, 0, EINVAL, "UD" },
	{ IBV_QPT_RC, IBV_EXP_QP_INIT_ATTR_RX_HASH, 0, EINVAL, "rx_hash_conf" },
	{ IBV_QPT_RC, IBV_EXP_QP_INIT_ATTR_RES_DOMAIN, 0, EINVAL, "res_domain" },
	{ IBV_QPT_RC, IBV_EXP_QP_INIT_ATTR_RESERVED1, 0, EINVAL, "comp_mask" },
};

TEST_EACH(create_qp_drops_nothing_quietly, refused_qps)
{
	struct ibv_exp_qp_init_attr attr = {
		.qp_type = refused_qps[_i].type,
		.comp_mask = IBV_EXP_QP_INIT_ATTR_PD | IBV_EXP_QP_INIT_ATTR_CREATE_FLAGS |
			     refused_qps[_i].mask,
		.exp_create_flags = refused_qps[_i].flags,
		.qpg.qpg_type = IBV_EXP_QPG_PARENT,
	};

	mock_start();
	attr.pd = mock.pd;
	NOT_MADE(ibv_exp_create_qp(mock.context, &attr), refused_qps[_i].error,
		 refused_qps[_i].words);
	EQ(mock.objects, 3);
}

TEST(modify_qp_makes_one_stable_call)
{
	struct ibv_exp_qp_attr attr = { .qp_state = IBV_QPS_RTS,
					.alt_timeout = 9,
					.rate_limit = 500,
					.burst_info = { 4, 2 },
					.comp_mask = IBV_EXP_QP_ATTR_BURST_INFO };

	mock_start();
	REFUSED(ibv_exp_modify_qp(mock.qp, &attr, IBV_EXP_QP_STATE), EINVAL, "burst_info needs");
	REFUSED(ibv_exp_modify_qp(mock.qp, &attr, IBV_EXP_QP_STATE | IBV_EXP_QP_RATE_LIMIT),
		EOPNOTSUPP, "burst_info");
	attr.comp_mask = 0;
	REFUSED(ibv_exp_modify_qp(mock.qp, &attr, IBV_EXP_QP_STATE | IBV_EXP_QP_DC_KEY), EOPNOTSUPP,
		"DC_KEY");
	REFUSED(ibv_exp_modify_qp(mock.qp, &attr, 1 << 25), EINVAL, "exp_attr_mask");
	EQ(mock.qp->state, IBV_QPS_RESET);

	OK(ibv_exp_modify_qp(mock.qp, &attr,
			     IBV_EXP_QP_STATE | IBV_EXP_QP_ALT_PATH | IBV_EXP_QP_RATE_LIMIT));
	EQ(mock.mask, IBV_QP_STATE | IBV_QP_ALT_PATH | IBV_QP_RATE_LIMIT);
	ck_assert(mock.qp_attr.alt_timeout == 9 && mock.qp_attr.rate_limit == 500 &&
		  mock.qp->state == IBV_QPS_RTS);
	attr.comp_mask = IBV_EXP_QP_ATTR_BURST_INFO;
	OK(ibv_exp_modify_qp(mock.qp, &attr, IBV_EXP_QP_STATE | IBV_EXP_QP_RATE_LIMIT));
	ck_assert(mock.rate.rate_limit == 500 && mock.rate.max_burst_sz == 4 &&
		  mock.rate.typical_pkt_sz == 2);
}

TEST(post_send_translates_opcodes_flags_and_operands)
{
	struct ibv_exp_send_wr *bad, wrs[] = {
		{ 1, &wrs[1], .exp_opcode = IBV_EXP_WR_TSO, .tso = { wrs, 54, 1400 },
		  .exp_send_flags = IBV_EXP_SEND_IP_CSUM | IBV_EXP_SEND_SIGNALED | 16,
		  .reserved = -1 },
		{ 2, &wrs[2], .exp_opcode = IBV_EXP_WR_ATOMIC_CMP_AND_SWP,
		  .wr.atomic = { 3, 4, 5, 6 }, .qp_type.xrc.remote_srqn = 7 },
		{ 3, &wrs[3], .exp_opcode = IBV_EXP_WR_SEND_WITH_INV, .ex.invalidate_rkey = 8 },
		{ 4, NULL, .exp_opcode = IBV_EXP_WR_BIND_MW,
		  .bind_mw = { NULL,
			       9,
			       { NULL, 10, 11,
				 IBV_EXP_ACCESS_MW_ZERO_BASED | IBV_EXP_ACCESS_REMOTE_READ } } },
	};
	const struct ibv_send_wr *seen = mock.sends;

	mock_start();
	REFUSED(ibv_exp_post_send(mock.qp, wrs, &bad), EINVAL, "TSO needs");
	mock.qp->qp_type = IBV_QPT_RAW_PACKET;
	wrs[3].num_sge = wrs[3].ex.imm_data = 1;
	OK(ibv_exp_post_send(mock.qp, wrs, &bad));
	ck_assert(!seen[3].num_sge && !seen[3].imm_data);
	ck_assert(seen[0].opcode == IBV_WR_TSO && seen[0].tso.hdr == wrs &&
		  seen[0].tso.hdr_sz == 54 && seen[0].tso.mss == 1400);
	EQ(seen[0].send_flags, IBV_SEND_IP_CSUM | IBV_SEND_SIGNALED);
	ck_assert(seen[1].opcode == IBV_WR_ATOMIC_CMP_AND_SWP && seen[1].wr.atomic.swap == 5 &&
		  seen[1].wr.atomic.rkey == 6 && seen[1].qp_type.xrc.remote_srqn == 7);
	ck_assert(seen[2].opcode == IBV_WR_SEND_WITH_INV && seen[2].invalidate_rkey == 8);
	ck_assert(seen[3].bind_mw.rkey == 9 && seen[3].bind_mw.bind_info.length == 11);
	EQ(seen[3].bind_mw.bind_info.mw_access_flags,
	   IBV_ACCESS_ZERO_BASED | IBV_ACCESS_REMOTE_READ);

	wrs[0].exp_send_flags = IBV_EXP_SEND_WITH_CALC;
	REFUSED(ibv_exp_post_send(mock.qp, wrs, &bad), EINVAL, "WITH_CALC");
}

TEST(post_send_keeps_exactly_the_good_prefix)
{
	static struct ibv_exp_send_wr wrs[70];
	const int count = LENGTH_OF(wrs);

	mock_start();
	for (int inexact = 0; inexact <= count; inexact++) {
		for (int room = 0; room <= count; room += 1 + room % 3) {
			int good = room < inexact ? room : inexact;
			struct ibv_exp_send_wr *bad = NULL;
			int error;

			for (int i = 0; i < count; i++)
				wrs[i] = (struct ibv_exp_send_wr){
					i, i + 1 < count ? &wrs[i + 1] : NULL,
					.exp_opcode =
						i == inexact ? IBV_EXP_WR_NOP : IBV_EXP_WR_SEND
				};
			mock.room = room;
			mock.send_count = 0;
			error = ibv_exp_post_send(mock.qp, wrs, &bad);
			ck_assert_msg(
				mock.send_count == good &&
					(!good ||
					 mock.sends[good - 1].wr_id == (uint64_t)good - 1) &&
					(good == count
						 ? !error
						 : bad == &wrs[good] && error == errno &&
							   error == (room < inexact ? ENOMEM
										    : EINVAL)),
				"room %d, inexact %d", room, inexact);
		}
	}
}

TEST(post_task_stops_at_the_first_failure)
{
	struct ibv_exp_send_wr send = { .exp_opcode = IBV_EXP_WR_SEND };
	struct ibv_recv_wr recv = { 0 };
	struct ibv_exp_task *bad, tasks[] = {
		{ IBV_EXP_TASK_RECV, .item.recv_wr = &recv, .next = &tasks[1] },
		{ IBV_EXP_TASK_SEND, .item.send_wr = &send, .next = &tasks[2], .comp_mask = 99 },
		{ 7, .next = NULL },
	};

	mock_start();
	tasks[0].item.qp = tasks[1].item.qp = tasks[2].item.qp = mock.qp;
	OK(ibv_exp_post_task(mock.context, NULL, &bad));
	REFUSED(ibv_exp_post_task(mock.context, tasks, &bad), EINVAL, "task_type");
	ck_assert(bad == &tasks[2] && mock.send_count == 1 && mock.recv_count == 1);
	REFUSED(ibv_exp_post_task(mock.context, &tasks[1], &bad), EINVAL, "comp_mask");
	mock.room = 0;
	REFUSED(ibv_exp_post_task(mock.context, tasks, NULL), ENOMEM, "full");
}

TEST(poll_cq_translates_by_name)
{
	struct ibv_exp_wc wc[40];

	mock_start();
	mock_complete((struct ibv_wc){ .wr_id = 1, .opcode = IBV_WC_TSO });
	mock_complete((struct ibv_wc){ .opcode = IBV_WC_RECV,
				       .byte_len = 5,
				       .imm_data = 6,
				       .slid = 7,
				       .wc_flags = IBV_WC_WITH_IMM | IBV_WC_IP_CSUM_OK });
	mock_complete((struct ibv_wc){
		.status = IBV_WC_RETRY_EXC_ERR, .vendor_err = 8, .wc_flags = ~0U });
	mock_complete((struct ibv_wc){ .status = IBV_WC_TM_ERR, .opcode = IBV_WC_TM_DEL });
	while (mock.completion_count < 41)
		mock_complete((struct ibv_wc){ .wr_id = mock.completion_count });
	EQ(ibv_exp_poll_cq(mock.cq, 40, wc, sizeof(*wc)), 40);
	ck_assert(wc[0].wr_id == 1 && wc[0].exp_opcode == IBV_EXP_WC_TSO && wc[39].wr_id == 39);
	ck_assert(wc[1].byte_len == 5 && wc[1].imm_data == 6 && wc[1].slid == 7 &&
		  wc[1].reserved == (IBV_WC_WITH_IMM | IBV_WC_IP_CSUM_OK));
	EQ(wc[1].exp_wc_flags, IBV_EXP_WC_WITH_IMM | IBV_EXP_WC_WITH_SL | IBV_EXP_WC_WITH_SLID |
				       IBV_EXP_WC_RX_IPV4_PACKET | IBV_EXP_WC_RX_IP_CSUM_OK |
				       IBV_EXP_WC_RX_TCP_UDP_CSUM_OK);
	ck_assert(wc[2].status == IBV_WC_RETRY_EXC_ERR && wc[2].vendor_err == 8 &&
		  !wc[2].exp_wc_flags);
	ck_assert(wc[3].status == IBV_WC_SUCCESS && wc[3].exp_opcode == IBV_EXP_WC_TM_DEL &&
		  (wc[3].exp_wc_flags & IBV_EXP_WC_TM_DEL_FAILED));
	mock.error = EIO;
	EQ(ibv_exp_poll_cq(mock.cq, 40, wc, sizeof(*wc)), 1);
	REFUSED_AS(ibv_exp_poll_cq(mock.cq, 1, wc, sizeof(*wc)), -EIO, EIO, "");
}

TEST(poll_cq_strides_by_wc_size_and_writes_whole_members)
{
	unsigned char buffer[2 * 120 + 1];

	mock_start();
	REFUSED_AS(ibv_exp_poll_cq(mock.cq, 1, (void *)buffer, 47), -EINVAL, EINVAL, "wc_size");
	for (uint32_t size = 48; size <= 120; size++) {
		uint32_t written = size >= 104 ? 104 : size >= 88 ? 88 : size / 8 * 8;
		uint64_t second;

		mock.polled = mock.completion_count = 0;
		mock_complete((struct ibv_wc){ .wr_id = 1 });
		mock_complete((struct ibv_wc){ .wr_id = 2 });
		memset(buffer, 0xaa, sizeof(buffer));
		EQ(ibv_exp_poll_cq(mock.cq, 2, (void *)buffer, size), 2);
		memcpy(&second, buffer + size, sizeof(second));
		ck_assert(second == 2 && buffer[size + written - 1] == 0 &&
			  buffer[size + written] == 0xaa);
	}
}

TEST(timestamps_come_from_an_extended_cq)
{
	struct ibv_exp_cq_init_attr attr = { IBV_EXP_CQ_INIT_ATTR_FLAGS,
					     .flags = IBV_EXP_CQ_TIMESTAMP |
						      IBV_EXP_CQ_COMPRESSED_CQE };
	struct ibv_exp_wc wc[3];
	struct ibv_cq *cq;

	mock_start();
	cq = MADE(ibv_exp_create_cq(mock.context, 4, NULL, NULL, 0, &attr));
	EQ(ibv_exp_poll_cq(cq, 3, wc, sizeof(*wc)), 0);
	mock.completions[0].timestamp = 77;
	mock_complete((struct ibv_wc){ .wr_id = 1,
				       .opcode = IBV_WC_RECV,
				       .sl = 3,
				       .imm_data = 4,
				       .wc_flags = IBV_WC_WITH_IMM });
	mock_complete((struct ibv_wc){ .status = IBV_WC_WR_FLUSH_ERR, .vendor_err = 5 });
	EQ(ibv_exp_poll_cq(cq, 3, wc, sizeof(*wc)), 2);
	ck_assert(wc[0].timestamp == 77 && wc[0].sl == 3 && wc[0].imm_data == 4 &&
		  wc[1].vendor_err == 5 && !wc[1].exp_wc_flags);
	EQ(wc[0].exp_wc_flags, IBV_EXP_WC_WITH_TIMESTAMP | IBV_EXP_WC_WITH_IMM |
				       IBV_EXP_WC_WITH_SL | IBV_EXP_WC_WITH_SLID);

	mock.bad_readers = IBV_WC_EX_WITH_SL;
	attr.flags = IBV_EXP_CQ_TIMESTAMP_TO_SYS_TIME;
	cq = MADE(ibv_exp_create_cq(mock.context, 4, NULL, NULL, 0, &attr));
	mock.polled = 0;
	EQ(ibv_exp_poll_cq(cq, 1, wc, sizeof(*wc)), 1);
	ck_assert(wc[0].timestamp == 78 &&
		  wc[0].exp_wc_flags == (IBV_EXP_WC_WITH_TIMESTAMP | IBV_EXP_WC_WITH_IMM));

	mock.bad_readers = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK;
	NOT_MADE(ibv_exp_create_cq(mock.context, 4, NULL, NULL, 0, &attr), EOPNOTSUPP, "");
	attr.flags = IBV_EXP_CQ_AS_NOTIFY;
	NOT_MADE(ibv_exp_create_cq(mock.context, 4, NULL, NULL, 0, &attr), EOPNOTSUPP, "AS_NOTIFY");
}

TEST(modify_cq_reads_only_what_is_selected)
{
	struct ibv_exp_cq_attr attr = { .moderation = { 3, 4 }, .cq_cap_flags = EVERYTHING };

	mock_start();
	OK(ibv_exp_modify_cq(mock.cq, &attr, IBV_EXP_CQ_MODERATION));
	ck_assert(mock.moderation.moderate.cq_count == 3 &&
		  mock.moderation.moderate.cq_period == 4);
	REFUSED(ibv_exp_modify_cq(mock.cq, &attr, IBV_EXP_CQ_CAP_FLAGS), EINVAL, "cq_cap_flags");
	attr.cq_cap_flags = IBV_EXP_CQ_IGNORE_OVERRUN;
	REFUSED(ibv_exp_modify_cq(mock.cq, &attr, IBV_EXP_CQ_CAP_FLAGS), EOPNOTSUPP,
		"IGNORE_OVERRUN");
	mock.error = EOPNOTSUPP;
	REFUSED(ibv_exp_modify_cq(mock.cq, &attr, IBV_EXP_CQ_MODERATION), ENOSYS, "ibv_modify_cq");
}

TEST(a_resource_domain_is_busy_while_it_has_members)
{
	struct ibv_exp_res_domain_init_attr init = { IBV_EXP_RES_DOMAIN_MSG_MODEL, 9,
						     IBV_EXP_MSG_FORCE_LOW_LATENCY };
	struct ibv_exp_cq_init_attr attr = { .comp_mask = IBV_EXP_CQ_INIT_ATTR_RES_DOMAIN };
	struct ibv_context *context = mock_open();
	struct ibv_cq *cqs[100];

	NOT_MADE(ibv_exp_create_res_domain(context, &init), EOPNOTSUPP, "FORCE_LOW_LATENCY");
	init.msg_model = IBV_EXP_MSG_HIGH_BW;
	attr.res_domain = MADE(ibv_exp_create_res_domain(context, &init));
	for (size_t i = 0; i < LENGTH_OF(cqs); i++)
		cqs[i] = MADE(ibv_exp_create_cq(context, 1, NULL, NULL, 0, &attr));
	for (size_t i = 0; i < LENGTH_OF(cqs); i++) {
		REFUSED(ibv_exp_destroy_res_domain(context, attr.res_domain, NULL), EBUSY,
			"still use");
		OK(ibv_destroy_cq(cqs[i]));
	}
	OK(ibv_exp_destroy_res_domain(context, attr.res_domain, NULL));
	REFUSED(ibv_exp_destroy_res_domain(context, NULL, NULL), EINVAL, "res_dom");

	attr.res_domain = MADE(ibv_exp_create_res_domain(context, &init));
	MADE(ibv_exp_create_cq(context, 1, NULL, NULL, 0, &attr));
	OK(ibv_close_device(context));
}

static void check_intf_refusal(struct ibv_exp_query_intf_params params,
			       enum ibv_exp_query_intf_status expected)
{
	enum ibv_exp_query_intf_status status;

	NOT_MADE(ibv_exp_query_intf(mock.context, &params, &status), EINVAL, "");
	EQ(status, expected);
}

#define INTF_REFUSED(status, ...)                                                                  \
	check_intf_refusal((struct ibv_exp_query_intf_params){ __VA_ARGS__ },                      \
			   IBV_EXP_INTF_STAT_##status)

TEST(the_qp_family_posts_stable_requests)
{
	struct ibv_exp_query_intf_params params = { .intf = IBV_EXP_INTF_QP_BURST };
	const struct ibv_exp_qp_burst_family *family;
	enum ibv_exp_query_intf_status status;
	struct ibv_sge sges[40] = { [39].length = 39 };

	mock_start();
	INTF_REFUSED(INVAL_OBJ, .obj = NULL);
	INTF_REFUSED(INVAL_OBJ_STATE, .obj = mock.qp);
	mock.qp->state = IBV_QPS_RTS;
	INTF_REFUSED(INTF_NOT_SUPPORTED, .obj = mock.cq, .intf = IBV_EXP_INTF_CQ);
	INTF_REFUSED(INTF_NOT_SUPPORTED, .obj = mock.qp, .intf_scope = IBV_EXP_INTF_EXPERIMENTAL);
	INTF_REFUSED(VENDOR_NOT_SUPPORTED, .intf_scope = IBV_EXP_INTF_VENDOR);
	INTF_REFUSED(VERSION_NOT_SUPPORTED, .obj = mock.qp, .intf_version = 1);
	INTF_REFUSED(FLAGS_NOT_SUPPORTED, .obj = mock.qp, .flags = 1);
	INTF_REFUSED(FAMILY_FLAGS_NOT_SUPPORTED, .obj = mock.qp, .family_flags = 1);
	INTF_REFUSED(INVAL_PARARM, .obj = mock.qp, .comp_mask = 1);
	INTF_REFUSED(INVAL_OBJ, .obj = mock.qp, .intf = IBV_EXP_INTF_WQ);

	params.obj = mock.qp;
	family = MADE(ibv_exp_query_intf(mock.context, &params, &status));
	OK(family->send_pending(mock.qp, 1, 2, 3, IBV_EXP_QP_BURST_SIGNALED));
	OK(family->send_pending_inline(mock.qp, sges, 4, IBV_EXP_QP_BURST_FENCE));
	OK(family->send_pending_sg_list(mock.qp, sges, 5, 0));
	OK(family->send_burst(mock.qp, sges, 40, IBV_EXP_QP_BURST_SOLICITED));
	OK(family->send_flush(mock.qp));
	OK(family->recv_burst(mock.qp, sges, 40));
	ck_assert(mock.sends[0].send_flags == IBV_SEND_SIGNALED && mock.first_sges[0].lkey == 3);
	ck_assert(mock.sends[1].send_flags == (IBV_SEND_FENCE | IBV_SEND_INLINE) &&
		  mock.sends[2].num_sge == 5);
	ck_assert(mock.send_count == 43 && mock.first_sges[42].length == 39 &&
		  mock.sends[42].opcode == IBV_WR_SEND);
	ck_assert(mock.recv_count == 40 && mock.recvs[39].sg_list == &sges[39]);
	mock.room = 0;
	REFUSED(family->send_burst(mock.qp, sges, 1, 0), ENOMEM, "full");
	OK(ibv_exp_release_intf(mock.context, (void *)family, NULL));
}
