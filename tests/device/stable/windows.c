/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Memory windows of both types. The client binds them over its buffer, and the server uses them. */
#include "support/traffic.h"

enum {
	START = 1000,
	LENGTH = 3000,
	BINDABLE = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND
};

static struct ibv_mw_bind_info span(unsigned int region_rights, unsigned int window_rights)
{
	struct region region = { .length = 2 * PAGE, .rights = region_rights };

	return (struct ibv_mw_bind_info){ end_register(client, region).mr,
					  client->self.base + START, LENGTH, window_rights };
}

/* Returns the key that the window has if the bind succeeds. */
static uint32_t bind_window(struct ibv_mw *mw, struct ibv_mw_bind_info info,
			    enum ibv_wc_status status)
{
	struct ibv_mw_bind bind = { .send_flags = IBV_SEND_SIGNALED, .bind_info = info };
	uint32_t key = ibv_inc_rkey(mw->rkey);
	struct ibv_wc wc;

	if (mw->type == IBV_MW_TYPE_1) {
		expect_ok(ibv_bind_mw(client->qp, mw, &bind));
		expect_eq(mw->rkey, key);
	} else {
		post_send(client, IBV_WR_BIND_MW, .mw = mw, .word = key, .bind = info);
		mw->rkey = key;
	}
	wc = expect_sent(client, 0, status);
	expect(status != OK || wc.opcode == IBV_WC_BIND_MW);
	return key;
}

static struct ibv_mw *new_window(enum ibv_mw_type type)
{
	return own(client, ibv_alloc_mw(client->pd, type));
}

static void expect_writable(uint32_t key, size_t offset, uint32_t length)
{
	size_t source = random_below(PAGE);

	perform(server, OK, IBV_WR_RDMA_WRITE, .local = source, .remote = offset, .length = length,
		.rkey = key);
	model_copy(client, offset, server, source, length);
	expect_memory(client);
}

static void expect_denied(enum ibv_wr_opcode opcode, uint32_t key, size_t offset)
{
	perform(server, IBV_WC_REM_ACCESS_ERR, opcode, .remote = offset, .length = 8, .rkey = key);
	expect_event(client, IBV_EVENT_QP_ACCESS_ERR, client->qp);
	expect_memory(client);
}

TEST_EACH(a_window_grants_its_range_and_rights_alone, variant, 3 * 2 * WAYS)
{
	struct ibv_mw_bind_info info;
	uint32_t key;

	pair_open(.way = variant % WAYS, .api = variant % APIS);
	info = span(BINDABLE, IBV_ACCESS_REMOTE_WRITE);
	key = bind_window(new_window(IBV_MW_TYPE_1 + variant / WAYS % 2), info, OK);
	expect_writable(key, START, LENGTH);
	expect_eq(destroy(client, info.mr), EBUSY);
	if (variant / WAYS / 2 == 0)
		expect_denied(IBV_WR_RDMA_WRITE, key, START - 1);
	else if (variant / WAYS / 2 == 1)
		expect_denied(IBV_WR_RDMA_WRITE, key, START + LENGTH - 7);
	else
		expect_denied(IBV_WR_RDMA_READ, key, START);
}

enum revocation {
	REBIND,
	UNBIND,
	DEALLOCATE,
	LOCAL_INVALIDATE,
	REMOTE_INVALIDATE,
	REVOCATIONS
};

TEST_EACH(a_revoked_key_is_dead, variant, REVOCATIONS *WAYS)
{
	enum revocation how = variant / WAYS;
	struct ibv_mw_bind_info info;
	struct ibv_mw *mw;
	struct ibv_wc wc;
	uint32_t key;

	pair_open(.way = variant % WAYS, .api = variant % APIS);
	info = span(BINDABLE, REMOTE_RIGHTS);
	mw = new_window(how < LOCAL_INVALIDATE ? IBV_MW_TYPE_1 : IBV_MW_TYPE_2);
	key = bind_window(mw, info, OK);
	expect_writable(key, START, 100);
	if (how == UNBIND) {
		struct ibv_mw_bind_info nothing = { .mr = info.mr, .addr = info.addr };

		bind_window(mw, nothing, OK);
	} else if (how == DEALLOCATE) {
		expect_ok(destroy(client, mw));
	} else if (how == LOCAL_INVALIDATE) {
		wc = perform(client, OK, IBV_WR_LOCAL_INV, .word = key);
		expect_eq(wc.opcode, IBV_WC_LOCAL_INV);
	} else if (how == REMOTE_INVALIDATE) {
		post_receive(client, 0);
		perform(server, OK, IBV_WR_SEND_WITH_INV, .word = key);
		wc = expect_received(client, 0, OK);
		expect(wc.wc_flags == IBV_WC_WITH_INV && wc.invalidated_rkey == key);
	}
	if (how == UNBIND || how == DEALLOCATE)
		expect_ok(destroy(client, info.mr));
	else
		expect_writable(bind_window(mw, info, OK), START, 100);
	expect_denied(IBV_WR_RDMA_WRITE, key, START);
}

TEST_EACH(only_type_1_works_through_any_qp, variant, 2)
{
	struct ibv_mw_bind_info info;
	uint32_t key;

	pair_open(0);
	info = span(BINDABLE, REMOTE_RIGHTS);
	key = bind_window(new_window(IBV_MW_TYPE_1 + variant), info, OK);
	end_create_qp(client, INITIATOR);
	pair_connect(&patient_link);
	if (variant)
		expect_denied(IBV_WR_RDMA_WRITE, key, START);
	else
		expect_writable(key, START, 100);
}

TEST_EACH(a_zero_based_window_takes_offsets, api, APIS)
{
	struct ibv_mw_bind_info info;
	uint32_t key;

	pair_open(.api = api);
	info = span(BINDABLE, REMOTE_RIGHTS | IBV_ACCESS_ZERO_BASED);
	key = bind_window(new_window(IBV_MW_TYPE_2), info, OK);
	perform(server, OK, IBV_WR_RDMA_WRITE, .remote = 8 - client->self.base, .length = 100,
		.rkey = key);
	model_copy(client, START + 8, server, 0, 100);
	expect_denied(IBV_WR_RDMA_WRITE, key, START);
}

enum bad_bind {
	NOT_BINDABLE,
	NOT_WRITABLE,
	TOO_LONG,
	TOO_EARLY,
	BAD_BINDS
};

TEST_EACH(a_bind_that_the_region_forbids_fails, variant, 2 * BAD_BINDS)
{
	enum bad_bind fault = variant / 2;
	unsigned int rights = fault == NOT_BINDABLE   ? ALL_RIGHTS
			      : fault == NOT_WRITABLE ? IBV_ACCESS_MW_BIND
						      : BINDABLE;
	struct ibv_mw_bind_info info;

	pair_open(0);
	info = span(rights, IBV_ACCESS_REMOTE_WRITE);
	info.length = fault == TOO_LONG ? 2 * PAGE - START + 1 : LENGTH;
	info.addr -= fault == TOO_EARLY ? START + 1 : 0;
	bind_window(new_window(IBV_MW_TYPE_1 + variant % 2), info, IBV_WC_MW_BIND_ERR);
	expect_state(client, IBV_QPS_ERR);
	expect_ok(destroy(client, info.mr));
}

TEST(a_type_2_window_must_be_free_to_be_bound)
{
	struct ibv_mw_bind_info info;
	struct ibv_mw *mw;

	pair_open(0);
	info = span(BINDABLE, REMOTE_RIGHTS);
	mw = new_window(IBV_MW_TYPE_2);
	bind_window(mw, info, OK);
	bind_window(mw, info, IBV_WC_MW_BIND_ERR);
}

TEST_EACH(only_type_2_windows_can_be_invalidated, variant, 4)
{
	struct ibv_mw_bind_info info;
	struct ibv_wc wc;
	uint32_t key;

	pair_open(0);
	info = span(BINDABLE | REMOTE_RIGHTS, REMOTE_RIGHTS);
	key = variant % 2 ? info.mr->rkey : bind_window(new_window(IBV_MW_TYPE_1), info, OK);
	post_receive(client, 0);
	post_send(variant / 2 ? server : client,
		  variant / 2 ? IBV_WR_SEND_WITH_INV : IBV_WR_LOCAL_INV, .word = key);
	expect(poll_within(variant / 2 ? server : client, SEND_QUEUE, PATIENCE_MS, &wc));
	expect(wc.status != OK);
	pair_connect(&patient_link);
	expect_writable(key, START, 100);
}

TEST(a_window_works_over_uc)
{
	struct ibv_mw_bind_info info;
	uint32_t key;

	pair_open(.transport = UC);
	info = span(BINDABLE, IBV_ACCESS_REMOTE_WRITE);
	key = bind_window(new_window(IBV_MW_TYPE_2), info, OK);
	post_receive(client, 0);
	perform(server, OK, IBV_WR_RDMA_WRITE_WITH_IMM, .remote = START, .length = 100,
		.rkey = key);
	expect_received(client, 0, OK);
	model_copy(client, START, server, 0, 100);
	expect_memory(client);
}

TEST_EACH(a_window_and_its_region_must_share_a_pd, variant, 2)
{
	struct ibv_mw_bind bind = { 0 };

	pair_open(0);
	bind.bind_info = span(BINDABLE, REMOTE_RIGHTS);
	bind.bind_info.mr =
		end_register(client, (struct region){ .rights = BINDABLE, .other_pd = true }).mr;
	if (variant)
		bind_window(new_window(IBV_MW_TYPE_2), bind.bind_info, IBV_WC_MW_BIND_ERR);
	else
		expect_eq(ibv_bind_mw(client->qp, new_window(IBV_MW_TYPE_1), &bind), EPERM);
}
