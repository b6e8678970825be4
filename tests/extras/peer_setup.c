/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What peer-direct queues ask of the peer, and that they give it all back. */
#include <stdlib.h>

#include "peer.h"

enum {
	PEER_ID = 42
};

static struct {
	int buffers, ranges, doorbells, in_buffers;
	int registrations_left;
	bool declines, cheats;
} books;

static struct ibv_exp_peer_buf *allocate_buffer(struct ibv_exp_peer_buf_alloc_attr *attr)
{
	struct ibv_exp_peer_buf *buffer;

	expect(attr->peer_id == PEER_ID && (attr->dir & IBV_EXP_PEER_DIRECTION_FROM_PEER));
	if (books.declines)
		return NULL;
	buffer = made(malloc(sizeof(*buffer)));
	buffer->addr =
		memset(made(aligned_alloc(attr->alignment, attr->length)), 0xff, attr->length);
	buffer->length = attr->length - books.cheats;
	books.buffers++;
	return buffer;
}

static int release_buffer(struct ibv_exp_peer_buf *buffer)
{
	free(buffer->addr);
	free(buffer);
	books.buffers--;
	return 0;
}

static uint64_t register_range(void *start, size_t length, uint64_t peer_id,
			       struct ibv_exp_peer_buf *buffer)
{
	expect(peer_id == PEER_ID && length);
	if (!books.registrations_left--)
		return 0;
	books.ranges++;
	if (buffer == IBV_EXP_PEER_IOMEMORY)
		books.doorbells++;
	else if (buffer)
		books.in_buffers += start == buffer->addr;
	return (uintptr_t)start;
}

static int unregister_range(uint64_t target_id, uint64_t peer_id)
{
	expect(target_id && peer_id == PEER_ID);
	books.ranges--;
	return 0;
}

static void keep_books(void)
{
	peer = cpu_peer_attributes();
	peer.peer_id = PEER_ID;
	peer.buf_alloc = allocate_buffer;
	peer.buf_release = release_buffer;
	peer.register_va = register_range;
	peer.unregister_va = unregister_range;
	books.registrations_left = 100;
}

TEST_EACH(queues_work_in_any_memory_and_return_it, variant, 4)
{
	bool closes = variant % 2;
	struct op_list start, wait;

	keep_books();
	books.declines = variant / 2;
	pair_create(CONFIG(0));
	client->send_cq = own(client, create_peer_cq(client, 1000));
	end_adopt_qp(client, made(create_peer_qp(client)));
	pair_connect(&patient_link);
	expect(books.ranges == 3 && books.doorbells == 1);
	expect_eq(books.in_buffers, books.declines ? 0 : 2);
	post_send(client, IBV_WR_RDMA_WRITE, .id = 1);
	start = commit();
	wait = peek(client->send_cq, RELATIVE, 1);
	expect(start.ops[1].wr.fence.fence_flags &
	       (books.declines ? IBV_EXP_PEER_FENCE_MEM_SYS : IBV_EXP_PEER_FENCE_MEM_PEER));
	expect(!cpu_peer_try(&wait.ops[0]));
	execute(&start);
	execute(&wait);
	expect_sent(client, 1, OK);

	/* It goes with a commit and a peek outstanding. */
	post_send(client, IBV_WR_RDMA_WRITE);
	commit();
	peek(client->send_cq, RELATIVE, 1);
	if (closes)
		client->owned_count = 0;
	end_close(client);
	expect(!books.ranges && !books.buffers);
}

TEST(a_failing_peer_fails_the_creation_and_loses_nothing)
{
	struct end *end = end_open(CONFIG(0), false);

	keep_books();
	for (int successes = 0; successes < 2; successes++) {
		books.registrations_left = successes;
		expect_null(create_peer_qp(end), EINVAL);
		expect_reason("register_va");
	}
	books.registrations_left = 0;
	expect_null(create_peer_cq(end, 1), EINVAL);
	books.cheats = true;
	expect_null(create_peer_cq(end, 1), EINVAL);
	expect_reason("short or unaligned");
	expect(!books.ranges && !books.buffers);
}

TEST(the_description_of_the_peer_is_checked)
{
	struct end *end = end_open(CONFIG(0), false);

#define REFUSES(create, text, ...)                                                                 \
	(keep_books(), __VA_ARGS__, expect_null(create, EINVAL), expect_reason(text))
#define BOTH_REFUSE(...)                                                                           \
	(REFUSES(create_peer_qp(end), __VA_ARGS__), REFUSES(create_peer_cq(end, 1), __VA_ARGS__))
	BOTH_REFUSE("version", peer.version = 2);
	BOTH_REFUSE("version", peer.comp_mask = 3);
	BOTH_REFUSE("pairs", peer.buf_release = NULL);
	BOTH_REFUSE("pairs", peer.register_va = NULL);
	BOTH_REFUSE("caps", peer.caps &= ~IBV_EXP_PEER_OP_STORE_DWORD_CAP);
	REFUSES(create_peer_qp(end), "caps", peer.caps &= ~IBV_EXP_PEER_OP_FENCE_CAP);
	REFUSES(create_peer_cq(end, 1), "caps", peer.caps &= ~IBV_EXP_PEER_OP_POLL_GEQ_DWORD_CAP);
	REFUSES(create_peer_qp(end), "not managed",
		end->config.create_flags =
			IBV_EXP_QP_CREATE_CROSS_CHANNEL | IBV_EXP_QP_CREATE_MANAGED_SEND);
}

TEST(only_the_peer_can_enable_its_queue)
{
	struct ibv_exp_send_wr enable = { .exp_opcode = IBV_EXP_WR_SEND_ENABLE };

	peer_pair_open(.create_flags = IBV_EXP_QP_CREATE_CROSS_CHANNEL);
	enable.task.wqe_enable.qp = client->qp;
	expect_eq(try_exp_send(client, &enable), EINVAL);
	expect_reason("not created as managed");
}
