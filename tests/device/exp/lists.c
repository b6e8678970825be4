/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Seeded lists of requests, on queues that wrap often, compared with a model of every byte and
 * completion. The device takes like requests in runs, so these come in runs that end at any place.
 */
#include <sched.h>

#include "support/traffic.h"

enum {
	REQUESTS = 700,
	LONGEST = 4200,
	MAX_INLINE = 64,
	MAX_BATCH = 40,
	AREA = 128 * 1024
};

/* Each end has a region over each area. Nothing is stored in a source. */
enum {
	SOURCE = 0,
	SINK = 2,
	AREAS = 4
};

/* Which buffer of a request ends one byte past its region. */
enum overrun {
	NO_OVERRUN,
	LOCAL_OVERRUN,
	REMOTE_OVERRUN,
	OVERRUNS
};

struct step {
	struct request request;
	struct ibv_sge receive;
	enum ibv_wc_status status;
	int target;
};

/* In memory that both processes share. */
static struct plan {
	struct step steps[REQUESTS];
	int receivers[REQUESTS]; /* the steps that take a receive */
	int receives;
	struct region local[AREAS], remote[AREAS];
	struct {
		struct ibv_exp_dct *dct;
		uint32_t number;
	} targets[2];
} * plan;

/* What requests have in common until it changes. */
struct habit {
	int opcode, longest, inlined, fenced, local_area, remote_area, own_rkey, target;
};

struct progress {
	int posted, completed;
};

static bool one_in(size_t chances)
{
	return !random_below(chances);
}

static int at_most(int value, int limit)
{
	return value < limit ? value : limit;
}

static void drift(int *trait, size_t values, size_t lifetime)
{
	if (one_in(lifetime))
		*trait = (int)random_below(values);
}

static void change_habit(struct habit *habit)
{
	drift(&habit->opcode, IBV_WR_ATOMIC_FETCH_AND_ADD + 1, 16);
	drift(&habit->longest, 8, 16);
	drift(&habit->inlined, 2, 24);
	drift(&habit->fenced, 8, 24);
	drift(&habit->local_area, 2, 12);
	drift(&habit->remote_area, 2, 12);
	drift(&habit->own_rkey, 4, 24);
	drift(&habit->target, client->config.transport == DC ? 2 : 1, 12);
}

/* Lengths gather around those at which the device changes its way. */
static uint32_t pick_length(const struct habit *habit)
{
	static const uint32_t edges[] = { 8, 8, 16, 31, 32, 768, 4096, LONGEST - 1 };
	uint32_t edge = edges[habit->longest];

	return (uint32_t)(one_in(3) ? random_size(edge) : edge - 1 + random_below(3));
}

/* An offset in the end's buffer. */
static size_t place(const struct region *region, uint32_t length, bool overruns)
{
	size_t last = region->offset + region->length - length;

	if (overruns || one_in(16))
		return last + overruns;
	return region->offset + random_below(region->length - length);
}

static bool is_send(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_SEND || opcode == IBV_WR_SEND_WITH_IMM;
}

static bool has_immediate(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_SEND_WITH_IMM || opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
}

static void invent(struct step *step, const struct habit *habit, enum overrun overrun)
{
	enum ibv_wr_opcode opcode = habit->opcode;
	bool answered = opcode >= IBV_WR_RDMA_READ, atomic = opcode > IBV_WR_RDMA_READ;
	const struct region *local = &plan->local[(answered ? SINK : SOURCE) + habit->local_area];
	const struct region *remote =
		&plan->remote[(opcode == IBV_WR_RDMA_READ ? SOURCE : SINK) + habit->remote_area];
	uint32_t length = atomic ? sizeof(uint64_t) : pick_length(habit);
	uint32_t room = length + (is_send(opcode) && !overrun ? (uint32_t)random_size(64) : 0);
	/* Only the whole buffer's key can be mapped. It ends where the last area does. */
	bool own_rkey = !habit->own_rkey || (overrun && remote != &plan->remote[AREAS - 1]);
	struct request *request = &step->request;

	if (overrun && !length)
		length = room = 1;
	*request = (struct request){
		.opcode = opcode,
		.id = (uint64_t)(step - plan->steps),
		.local = place(local, length, overrun == LOCAL_OVERRUN),
		.remote = place(remote, room, overrun == REMOTE_OVERRUN),
		.length = length,
		.lkey = local->lkey,
		.rkey = own_rkey ? remote->rkey : server->self.rkey,
		.flags = habit->fenced == 1 ? IBV_SEND_FENCE : 0,
		.word = (uint32_t)random_next(),
		.swap = random_next(),
		.dc_key = DC_KEY + (uint64_t)habit->target,
	};
	if (habit->inlined && !answered && length <= MAX_INLINE && overrun != LOCAL_OVERRUN)
		request->flags |= IBV_SEND_INLINE;
	if (atomic) {
		request->remote = (request->remote + 7) & ~(size_t)7;
		request->compare_add =
			one_in(2) ? model_word(server, request->remote % server->config.size) : 1;
	}
	step->receive = (struct ibv_sge){ server->self.base + request->remote, room, remote->lkey };
	step->target = habit->target;
}

static void apply_to_model(const struct request *request)
{
	uint64_t old;

	if (request->opcode < IBV_WR_RDMA_READ) {
		model_copy(server, request->remote, client, request->local, request->length);
		return;
	}
	model_copy(client, request->local, server, request->remote, request->length);
	if (request->opcode == IBV_WR_RDMA_READ)
		return;
	old = model_word(server, request->remote);
	if (request->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
		model_set_word(server, request->remote, old + request->compare_add);
	else if (old == request->compare_add)
		model_set_word(server, request->remote, request->swap);
}

static enum ibv_wc_status status_of(enum ibv_wr_opcode opcode, enum overrun overrun)
{
	if (overrun == REMOTE_OVERRUN)
		return is_send(opcode) ? IBV_WC_REM_OP_ERR : IBV_WC_REM_ACCESS_ERR;
	return overrun ? IBV_WC_LOC_PROT_ERR : OK;
}

static void make_plan(enum overrun overrun)
{
	int failing = overrun ? REQUESTS / 2 + (int)random_below(REQUESTS / 2) : REQUESTS;
	struct habit habit = { 0 };
	uint32_t unsignalled = 0;

	plan->receives = 0;
	for (int i = 0; i < REQUESTS; i++) {
		struct step *step = &plan->steps[i];

		/* What follows a read may be executed before its reply fails, so it reads too. */
		if (i < failing)
			change_habit(&habit);
		else if (overrun == LOCAL_OVERRUN)
			habit.opcode = at_most(habit.opcode, IBV_WR_RDMA_READ);
		invent(step, &habit, i == failing ? overrun : NO_OVERRUN);
		step->status = i > failing ? IBV_WC_WR_FLUSH_ERR
					   : status_of(habit.opcode, i == failing ? overrun : 0);
		step->request.unsignalled =
			!one_in(6) && unsignalled + 1 < client->config.depth && i + 1 < REQUESTS;
		unsignalled = step->request.unsignalled ? unsignalled + 1 : 0;
		if (step->status == OK)
			apply_to_model(&step->request);
		if (step->status == IBV_WC_REM_OP_ERR ||
		    (step->status == OK && (is_send(habit.opcode) || has_immediate(habit.opcode))))
			plan->receivers[plan->receives++] = i;
	}
}

static void post_exp_list(int first, int count)
{
	static struct ibv_exp_send_wr list[REQUESTS];
	struct ibv_exp_send_wr *bad;

	for (int i = 0; i < count; i++) {
		struct step *step = &plan->steps[first + i];

		list[i] = exp_request(client, &step->request);
		list[i].next = i + 1 < count ? &list[i + 1] : NULL;
		if (client->config.transport == DC)
			list[i].dc.dct_number = plan->targets[step->target].number;
	}
	expect_ok(ibv_exp_post_send(client->qp, list, &bad));
}

static void post_stable_list(int first, int count)
{
	static struct ibv_send_wr list[REQUESTS];
	struct ibv_send_wr *bad;

	for (int i = 0; i < count; i++) {
		list[i] = stable_request(client, &plan->steps[first + i].request);
		list[i].next = i + 1 < count ? &list[i + 1] : NULL;
	}
	expect_ok(ibv_post_send(client->qp, list, &bad));
}

static void post_receive_list(int first, int count)
{
	static struct ibv_recv_wr list[REQUESTS];
	struct ibv_recv_wr *bad;

	for (int i = 0; i < count; i++) {
		int index = plan->receivers[first + i];

		list[i] =
			(struct ibv_recv_wr){ (uint64_t)index, i + 1 < count ? &list[i + 1] : NULL,
					      &plan->steps[index].receive, 1 };
	}
	expect_ok(server->srq ? ibv_post_srq_recv(server->srq, list, &bad)
			      : ibv_post_recv(server->qp, list, &bad));
}

/* Fills the queue, or a part of it. */
static void post_some(struct progress *progress, int total, void (*post)(int first, int count))
{
	int room =
		at_most(total, progress->completed + (int)client->config.depth) - progress->posted;
	int count = one_in(2) ? room : (int)random_size((size_t)room);

	if (count)
		post(progress->posted, count);
	progress->posted += count;
}

static void check_objects(const struct ibv_exp_wc *wc, const struct end *end,
			  const struct ibv_exp_dct *dct, uint64_t other_flags)
{
	const struct ibv_qp *qp = end == server && end->xrcd ? NULL : end->qp;

	expect(wc->qp == qp && wc->srq == end->srq && wc->dct == dct);
	expect_eq(wc->exp_wc_flags, other_flags | (qp ? IBV_EXP_WC_QP : 0) |
					    (end->srq ? IBV_EXP_WC_SRQ : 0) |
					    (dct ? IBV_EXP_WC_DCT : 0));
}

static void check_sent(struct progress *progress, const struct ibv_wc *wc,
		       const struct ibv_exp_wc *exp)
{
	static const enum ibv_wc_opcode opcodes[] = { IBV_WC_RDMA_WRITE, IBV_WC_RDMA_WRITE,
						      IBV_WC_SEND,	 IBV_WC_SEND,
						      IBV_WC_RDMA_READ,	 IBV_WC_COMP_SWAP,
						      IBV_WC_FETCH_ADD };
	const struct step *step;

	do {
		expect(progress->completed < progress->posted);
		step = &plan->steps[progress->completed++];
	} while (step->request.unsignalled && step->status == OK);
	expect_eq(wc->wr_id, step->request.id);
	expect_eq(wc->status, step->status);
	expect_eq(wc->qp_num, client->self.qpn);
	if (step->status != OK)
		return;
	expect_eq(wc->opcode, opcodes[step->request.opcode]);
	expect_eq(wc->byte_len, step->request.length);
	if (exp)
		check_objects(exp, client, NULL, 0);
}

static void check_received(struct progress *progress, const struct ibv_wc *wc,
			   const struct ibv_exp_wc *exp)
{
	const struct step *step;
	unsigned int flags;

	expect(progress->completed < progress->posted);
	step = &plan->steps[plan->receivers[progress->completed++]];
	flags = has_immediate(step->request.opcode) ? IBV_WC_WITH_IMM : 0;
	expect_eq(wc->wr_id, step->request.id);
	expect_eq(wc->status, step->status == OK ? OK : IBV_WC_LOC_PROT_ERR);
	if (step->status != OK)
		return;
	expect_eq(wc->opcode,
		  is_send(step->request.opcode) ? IBV_WC_RECV : IBV_WC_RECV_RDMA_WITH_IMM);
	expect_eq(wc->byte_len, step->request.length);
	expect_eq(wc->wc_flags, flags);
	expect_eq(wc->imm_data, flags ? step->request.word : 0);
	expect_eq(wc->qp_num, plan->targets[step->target].number);
	expect_eq(wc->src_qp, client->self.qpn);
	expect_eq(wc->slid, client->self.lid);
	expect(!wc->vendor_err && !wc->pkey_index && !wc->sl && !wc->dlid_path_bits);
	if (exp)
		check_objects(exp, server, plan->targets[step->target].dct,
			      flags | IBV_EXP_WC_WITH_SL | IBV_EXP_WC_WITH_SLID);
}

static void poll_some(struct progress *progress, struct ibv_cq *cq,
		      void (*check)(struct progress *progress, const struct ibv_wc *wc,
				    const struct ibv_exp_wc *exp))
{
	int most = (int)random_below(MAX_BATCH + 1), count;
	struct ibv_exp_wc exp[MAX_BATCH];
	struct ibv_wc stable[MAX_BATCH];
	bool by_exp = one_in(2);

	memset(exp, 0xa5, sizeof(exp));
	count = by_exp ? ibv_exp_poll_cq(cq, most, exp, sizeof(*exp))
		       : ibv_poll_cq(cq, most, stable);
	expect(count >= 0 && count <= most);
	for (int i = 0; i < count; i++) {
		if (by_exp)
			memcpy(&stable[i], &exp[i], sizeof(stable[i]));
		check(progress, &stable[i], by_exp ? &exp[i] : NULL);
	}
	if (!count)
		sched_yield();
}

/* Plays the client, the server, or both if they share a process. */
static void play(struct end *end, void *unused)
{
	struct progress sends = { 0 }, receives = { 0 };
	int send_total = end == client ? REQUESTS : 0;
	int receive_total = end == server || !server->pid ? plan->receives : 0;
	bool server_plays = end == client && server->pid;
	uint64_t deadline = deadline_in(3 * PATIENCE_MS);

	(void)unused;
	if (server_plays)
		end_start(server, play, NULL, 0);
	while (sends.completed < send_total || receives.completed < receive_total) {
		/* Our requests would wait long for a server that has failed. */
		if (server_plays && end_finished(server)) {
			end_finish(server, NULL, 0);
			server_plays = false;
		}
		if (receive_total) {
			post_some(&receives, receive_total, post_receive_list);
			poll_some(&receives, server->recv_cq, check_received);
		}
		if (send_total) {
			post_some(&sends, send_total,
				  end->config.transport == DC || one_in(2) ? post_exp_list
									   : post_stable_list);
			poll_some(&sends, client->send_cq, check_sent);
		}
		expect(now_ns() < deadline);
	}
	if (server_plays)
		end_finish(server, NULL, 0);
}

static void run_round(enum overrun overrun)
{
	make_plan(overrun);
	play(client, NULL);
	expect_memory(client);
	expect_memory(server);
	if (overrun)
		pair_connect(&patient_link);
}

/* A remote server was forked before either end was named. */
static void meet_client(struct end *end, void *its_client)
{
	static struct end copy;
	struct ibv_exp_dct_init_attr attr;

	if (end->pid) {
		copy.self = *(struct address *)its_client;
		copy.config = end->config;
		client = &copy;
		server = end;
	}
	plan->targets[0].dct = end->dct;
	plan->targets[0].number = end->self.qpn;
	if (!end->dct)
		return;
	attr = dct_init_attributes(end);
	attr.dc_key++;
	plan->targets[1].dct = own(end, ibv_exp_create_dct(end->context, &attr));
	plan->targets[1].number = plan->targets[1].dct->dct_num;
}

static void set_up(enum way way, enum transport transport, uint32_t depth)
{
	plan = map_pages(sizeof(*plan), MAP_SHARED);
	pair_open(.way = way, .transport = transport, .size = (size_t)AREAS * AREA, .depth = depth,
		  .cq_depth = (int)depth, .inline_send = MAX_INLINE);
	for (size_t i = 0; i < AREAS; i++) {
		struct region area = { .offset = i * AREA + 8,
				       .length = AREA - 8,
				       .rights = ALL_RIGHTS };

		plan->local[i] = end_register(client, area);
		plan->remote[i] = end_register(server, area);
	}
	end_run(server, meet_client, &(struct address[]){ client->self }, sizeof(client->self));
}

TEST_EACH(mixed_lists_match_the_model, variant, 3 * RELIABLE_TRANSPORTS * WAYS)
{
	/* The last is deeper than the ring. */
	static const uint32_t depths[] = { 7, 31, 600 };

	random_seed((uint64_t)variant);
	set_up(variant % WAYS, variant / WAYS % RELIABLE_TRANSPORTS,
	       depths[variant / WAYS / RELIABLE_TRANSPORTS]);
	for (int round = 0; round < 3 * OVERRUNS; round++)
		run_round(round % OVERRUNS);
}

/* The stamps of a ring come round after 65,536 messages. */
TEST(lists_match_the_model_after_many_laps_of_the_ring)
{
	set_up(RINGS, RC, 600);
	for (int sent = 0; sent < 70000; sent += REQUESTS)
		run_round(NO_OVERRUN);
}
