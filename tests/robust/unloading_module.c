/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The module that brings the library into the unloading test. */
#include "rig.h"
#include "unloading.h"

void open_connection(struct connection *connection)
{
	server = end_with_qp(CONFIG(.way = RINGS));
	client = end_with_qp(CONFIG(.way = RINGS));
	pair_connect(&patient_link);
	*connection = (struct connection){
		.qp = client->qp,
		.write = { .sg_list = &connection->sge,
			   .num_sge = 1,
			   .opcode = IBV_WR_RDMA_WRITE,
			   .send_flags = IBV_SEND_SIGNALED,
			   .wr.rdma = { server->self.base, server->self.rkey } },
		.sge = buffer_sge(client, 0, sizeof(uint64_t)),
		.source = (uint64_t *)client->buffer,
		.target = (uint64_t *)server->buffer,
	};
}
