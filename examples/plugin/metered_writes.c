/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Writes through a QP that is connected to itself, and asks the meter plug-in what it saw. */
#include <inttypes.h>

#include "meter.h"

#define WRITES 3
#define LENGTH 1000
#define ACCESS (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE)

static void need(int succeeded, const char *what)
{
	if (succeeded)
		return;
	fprintf(stderr, "cannot %s: %s (%s)\n", what, strerror(errno), ibv_exp_last_error());
	exit(1);
}

/* GID 1 is usable both on the software device and on Soft-RoCE. */
static void connect_to_itself(struct ibv_qp *qp)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT,
		.port_num = 1,
		.qp_access_flags = ACCESS,
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = qp->qp_num,
		.ah_attr = { .is_global = 1,
			     .port_num = 1,
			     .grh = { .sgid_index = 1, .hop_limit = 1 } },
		.timeout = 18,
		.retry_cnt = 7,
	};
	struct ibv_port_attr port;

	need(!ibv_query_port(qp->context, 1, &port) &&
		     !ibv_query_gid(qp->context, 1, 1, &attr.ah_attr.grh.dgid),
	     "query port 1");
	attr.ah_attr.dlid = port.lid;
	need(!ibv_modify_qp(qp, &attr,
			    IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS),
	     "move to INIT");
	attr.qp_state = IBV_QPS_RTR;
	need(!ibv_modify_qp(qp, &attr,
			    IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
				    IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
				    IBV_QP_MIN_RNR_TIMER),
	     "move to RTR");
	attr.qp_state = IBV_QPS_RTS;
	need(!ibv_modify_qp(qp, &attr,
			    IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
				    IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC),
	     "move to RTS");
}

static void write_once(struct ibv_qp *qp, struct ibv_mr *mr, int fill)
{
	char *source = mr->addr, *target = source + LENGTH;
	struct ibv_sge sge = { (uintptr_t)source, LENGTH, mr->lkey };
	struct ibv_exp_send_wr *bad, wr = {
		.sg_list = &sge,
		.num_sge = 1,
		.exp_opcode = IBV_EXP_WR_RDMA_WRITE,
		.exp_send_flags = IBV_EXP_SEND_SIGNALED,
		.wr.rdma = { (uintptr_t)target, mr->rkey },
	};
	struct ibv_wc wc;
	int polled;

	memset(source, fill, LENGTH);
	need(!ibv_exp_post_send(qp, &wr, &bad), "post a write");
	do
		polled = ibv_poll_cq(qp->send_cq, 1, &wc);
	while (!polled);
	need(polled == 1 && wc.status == IBV_WC_SUCCESS && !memcmp(source, target, LENGTH),
	     "write");
}

int main(void)
{
	struct ibv_exp_query_intf_params params = {
		.intf_scope = IBV_EXP_INTF_VENDOR_EXPERIMENTAL,
		.vendor_guid = METER_VENDOR_GUID,
		.intf = METER_INTF,
	};
	struct ibv_qp_init_attr init = { .qp_type = IBV_QPT_RC, .cap = { 4, 1, 1, 1, 0 } };
	struct ibv_device **devices = ibv_get_device_list(NULL);
	enum ibv_exp_query_intf_status status;
	static char buffer[2 * LENGTH];
	struct meter_reading reading;
	struct ibv_context *context;
	struct meter_verbs *meter;
	struct ibv_pd *pd;
	struct ibv_mr *mr;
	struct ibv_qp *qp;

	context = devices && *devices ? ibv_open_device(*devices) : NULL;
	need(context != NULL, "open a device");
	ibv_free_device_list(devices);
	meter = ibv_exp_query_intf(context, &params, &status);
	need(meter != NULL, "find the meter plug-in");

	pd = ibv_alloc_pd(context);
	mr = pd ? ibv_reg_mr(pd, buffer, sizeof(buffer), ACCESS) : NULL;
	init.send_cq = init.recv_cq = ibv_create_cq(context, 8, NULL, NULL, 0);
	qp = mr && init.send_cq ? ibv_create_qp(pd, &init) : NULL;
	need(qp != NULL, "create a QP");
	connect_to_itself(qp);

	need(!meter->watch(qp), "watch the QP");
	for (int i = 1; i <= WRITES; i++)
		write_once(qp, mr, i);
	need(!meter->read(qp, &reading), "read the meter");
	printf("%s: %" PRIu64 " requests, %" PRIu64 " bytes\n", context->device->name,
	       reading.requests, reading.bytes);

	need(!ibv_exp_release_intf(context, meter, NULL) && !ibv_destroy_qp(qp) &&
		     !ibv_destroy_cq(init.send_cq) && !ibv_dereg_mr(mr) && !ibv_dealloc_pd(pd) &&
		     !ibv_close_device(context),
	     "clean up");
	return 0;
}
