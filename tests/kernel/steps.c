/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The valid and invalid calls of the differential test. */
#include "differential.h"

enum fault {
	VALID,
	STALE_LKEY,
	READ_ONLY_LKEY,
	LOCAL_OVERRUN,
	STALE_RKEY,
	READ_ONLY_RKEY,
	REMOTE_OVERRUN,
	MISALIGNED,
	NO_RECEIVE,
	SHORT_RECEIVE,
	STALE_RECEIVE,
	WRONG_QKEY,
	MANY_SGES,
	LONG_INLINE
};
static const char *const fault_names[] = {
	[VALID] = "valid",
	[STALE_LKEY] = "stale_lkey",
	[READ_ONLY_LKEY] = "read_only_lkey",
	[LOCAL_OVERRUN] = "local_overrun",
	[STALE_RKEY] = "stale_rkey",
	[READ_ONLY_RKEY] = "read_only_rkey",
	[REMOTE_OVERRUN] = "remote_overrun",
	[MISALIGNED] = "misaligned",
	[NO_RECEIVE] = "no_receive",
	[SHORT_RECEIVE] = "short_receive",
	[STALE_RECEIVE] = "stale_receive",
	[WRONG_QKEY] = "wrong_qkey",
	[MANY_SGES] = "many_sges",
	[LONG_INLINE] = "long_inline",
};

static const char *const opcode_names[] = {
	[IBV_WR_RDMA_WRITE] = "write",
	[IBV_WR_RDMA_WRITE_WITH_IMM] = "write_imm",
	[IBV_WR_SEND] = "send",
	[IBV_WR_SEND_WITH_IMM] = "send_imm",
	[IBV_WR_RDMA_READ] = "read",
	[IBV_WR_ATOMIC_CMP_AND_SWP] = "atomic_swap",
	[IBV_WR_ATOMIC_FETCH_AND_ADD] = "atomic_add",
};

static void note_result(struct side *side, int error)
{
	append(side->seen[RESULT], "%s ", error ? strerrorname_np(error) : "ok");
}

static bool is_send(const struct request *request)
{
	return request->opcode == IBV_WR_SEND || request->opcode == IBV_WR_SEND_WITH_IMM;
}

static bool takes_receive(const struct request *request)
{
	return is_send(request) || request->opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
}

static struct request random_request(const struct side *side)
{
	enum transport transport = side->client->config.transport;
	struct request request = { .id = random_below(100), .word = (uint32_t)random_next() };
	size_t length;
	size_t first;

	if (transport == RC || !random_below(16))
		request.opcode = random_below(ARRAY_SIZE(opcode_names));
	else
		request.opcode = transport == UC ? random_below(4) : IBV_WR_SEND + random_below(2);
	length = 2 + random_size(transport == UD ? PAGE - 2 : 3 * PAGE);
	first = 1 + random_below(length - 1);
	request.remote = 8 * random_below(KIB);
	if (request.opcode > IBV_WR_RDMA_READ)
		first = length = 8;
	request.length = (uint32_t)length;
	request.sges[0] = buffer_sge(side->client, random_below(PAGE), first);
	request.sges[1] = buffer_sge(side->client, 4 * PAGE + random_below(PAGE), length - first);
	request.num_sge = first < length ? 2 : 1;
	request.swap = random_next();
	memcpy(&request.compare_add, side->server->buffer + request.remote, sizeof(uint64_t));
	request.compare_add += random_below(2);
	return request;
}

/* Returns whether the fault applies to such a request. */
static bool spoil(const struct side *side, enum fault fault, struct request *request,
		  struct request *receive)
{
	switch (fault) {
	case VALID:
		if (request->length <= 64 && request->opcode < IBV_WR_RDMA_READ && random_below(2))
			request->flags |= IBV_SEND_INLINE;
		return true;
	case STALE_LKEY:
		request->sges[0].lkey = side->client_stale.lkey;
		return true;
	case READ_ONLY_LKEY:
		request->sges[0].lkey = side->client_read_only.lkey;
		return true;
	case LOCAL_OVERRUN:
		request->sges[0].addr = side->client->self.base + side->client->config.size -
					request->sges[0].length + 1;
		return true;
	case STALE_RKEY:
		request->rkey = side->server_stale.rkey;
		return !is_send(request);
	case READ_ONLY_RKEY:
		request->rkey = side->server_read_only.rkey;
		return !is_send(request);
	case REMOTE_OVERRUN:
		request->remote = (side->server->config.size - request->length + 8) & ~(size_t)7;
		return !is_send(request);
	case MISALIGNED:
		request->remote += 4;
		return request->opcode > IBV_WR_RDMA_READ;
	case NO_RECEIVE:
		return takes_receive(request);
	case SHORT_RECEIVE:
		receive->sges[receive->num_sge - 1].length = request->length - 1;
		return is_send(request);
	case STALE_RECEIVE:
		receive->sges[0].lkey = side->server_stale.lkey;
		return is_send(request);
	case WRONG_QKEY:
		request->qkey = QKEY + 1;
		return side->client->config.transport == UD;
	case MANY_SGES:
		while (request->num_sge <= MAX_SGES)
			request->sges[request->num_sge++] = buffer_sge(side->client, 0, 1);
		return true;
	case LONG_INLINE:
		request->flags |= IBV_SEND_INLINE;
		return request->length > 2 * KIB && request->opcode < IBV_WR_RDMA_READ;
	}
	return false;
}

static void transfer(struct side *side)
{
	bool faulty = !random_below(4);
	struct request request;
	struct request receive;
	enum fault fault;
	int error;

	do {
		fault = faulty ? 1 + random_below(ARRAY_SIZE(fault_names) - 1) : VALID;
		request = random_request(side);
		receive = (struct request){ .id = request.id };
		/* The two devices' route headers differ, so they land beyond what is compared. */
		if (payload_offset(side->server))
			receive.sges[receive.num_sge++] =
				buffer_sge(side->server, COMPARED_BYTES, GRH_BYTES);
		receive.sges[receive.num_sge++] =
			buffer_sge(side->server, random_below(PAGE), 4 * PAGE);
	} while (!spoil(side, fault, &request, &receive));

	append(side->step, "%s %s", opcode_names[request.opcode], fault_names[fault]);
	/* A request that is refused would leave its receive to confuse a later step. */
	if (takes_receive(&request) && fault != NO_RECEIVE && fault < WRONG_QKEY)
		note_result(side, try_receive(side->server, &receive));
	error = try_send(side->client, &request);
	note_result(side, error);
	side->sends_due += !error && side->client->qp->state != IBV_QPS_SQD;
}

static void modify(struct side *side)
{
	static const enum ibv_qp_state goals[] = { IBV_QPS_RESET, IBV_QPS_INIT, IBV_QPS_RTR,
						   IBV_QPS_RTS,	  IBV_QPS_SQD,	IBV_QPS_ERR };
	struct end *end = random_below(2) ? side->client : side->server;
	enum ibv_qp_state from = end_state(end);
	enum ibv_qp_state goal = goals[random_below(ARRAY_SIZE(goals))];
	int flipped = random_below(2) ? IBV_QP_CUR_STATE << random_below(20) : 0;
	struct ibv_qp_attr attr;
	int mask = IBV_QP_STATE;

	if (random_below(2) && from < IBV_QPS_RTS)
		goal = from + 1;
	if (goal == from + 1 && goal <= IBV_QPS_RTS)
		mask = required_mask(end->qp->qp_type, goal);
	attr = qp_attributes(end, &hasty_link, goal);
	attr.cur_qp_state = from;
	attr.en_sqd_async_notify = 1;
	if (from == IBV_QPS_RTS && goal == IBV_QPS_SQD)
		mask |= IBV_QP_EN_SQD_ASYNC_NOTIFY;
	append(side->step, "modify %s to %s flip %#x", end == side->client ? "client" : "server",
	       state_name(goal), flipped);
	note_result(side, ibv_modify_qp(end->qp, &attr, mask ^ flipped));
}

static void note_object(struct side *side, void *object, int (*destructor)(void *object))
{
	note_result(side, object ? 0 : errno);
	if (object)
		note_result(side, destructor(object));
}

static void manage(struct side *side)
{
	struct end *end = side->server;
	const struct ibv_device_attr *limits = &end->device.orig_attr;
	unsigned int rights = (unsigned int)random_below(2 * (size_t)IBV_ACCESS_MW_BIND);
	struct ibv_qp_init_attr_ex qp = qp_init_attributes(end, INITIATOR);
	struct ibv_ah_attr path = path_to_target(end);
	int excess = (int)random_below(2);

	switch (random_below(8)) {
	case 0:
		append(side->step, "reg_mr rights %#x", rights);
		note_object(side, ibv_reg_mr(end->pd, end->buffer, PAGE, rights), destroy_ibv_mr);
		break;
	case 1:
		append(side->step, "reg_mr unmapped");
		note_object(side, ibv_reg_mr(end->pd, (void *)PAGE, PAGE, 0), destroy_ibv_mr);
		break;
	case 2:
		append(side->step, "create_cq excess %d", excess);
		note_object(
			side,
			ibv_create_cq(end->context, excess * limits->max_cqe + 1, NULL, NULL, 0),
			destroy_ibv_cq);
		break;
	case 3:
		append(side->step, "create_qp excess %d", excess);
		qp.cap.max_send_sge = (uint32_t)(limits->max_sge + excess);
		note_object(side, ibv_create_qp_ex(end->context, &qp), destroy_ibv_qp);
		break;
	case 4:
		append(side->step, "create_ah excess %d", excess);
		path.port_num += excess * limits->phys_port_cnt;
		note_object(side, ibv_create_ah(end->pd, &path), destroy_ibv_ah);
		break;
	case 5:
		append(side->step, "destroy busy");
		note_result(side, excess ? ibv_dealloc_pd(end->pd) : ibv_destroy_cq(end->recv_cq));
		break;
	case 6:
		append(side->step, "resize_cq excess %d", excess);
		note_result(side, ibv_resize_cq(end->recv_cq, excess * limits->max_cqe + 200));
		break;
	default:
		append(side->step, "receive at client");
		note_result(side, try_receive(side->client, REQUEST(.id = 1, .length = 8)));
	}
}

void take_step(struct side *side)
{
	size_t kind = random_below(10);

	if (kind < 7)
		transfer(side);
	else if (kind < 9)
		modify(side);
	else
		manage(side);
}
