/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Prints the number of a QP that has three receives posted, and keeps it until its input ends. */
#include <err.h>
#include <infiniband/verbs.h>

static void *must(void *object)
{
	if (!object)
		err(1, "%s", ibv_exp_last_error());
	return object;
}

int main(void)
{
	struct ibv_device **devices = must(ibv_get_device_list(NULL));
	struct ibv_context *context = must(ibv_open_device(must(*devices)));
	struct ibv_cq *cq = must(ibv_create_cq(context, 4, NULL, NULL, 0));
	struct ibv_qp_init_attr init = {
		.send_cq = cq, .recv_cq = cq, .qp_type = IBV_QPT_RC, .cap = { 1, 4, 1, 1, 0 }
	};
	struct ibv_qp *qp = must(ibv_create_qp(must(ibv_alloc_pd(context)), &init));
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT, .port_num = 1 };
	struct ibv_recv_wr receive = { 0 }, *bad;

	if (ibv_modify_qp(qp, &attr,
			  IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS))
		err(1, "ibv_modify_qp");
	for (int i = 0; i < 3; i++)
		if (ibv_post_recv(qp, &receive, &bad))
			err(1, "ibv_post_recv");

	printf("%u\n", qp->qp_num);
	fflush(stdout);
	(void)getchar();
	return ibv_close_device(context);
}
