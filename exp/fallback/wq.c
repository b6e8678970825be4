/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Fallbacks for work queues and indirection tables. */
#include "exp/check.h"
#include "exp/fallback/wrapper.h"

static const struct flag_pair create_flags[] = {
	{ IBV_EXP_CREATE_WQ_FLAG_RX_END_PADDING, IBV_WQ_FLAGS_PCI_WRITE_END_PADDING },
	{ IBV_EXP_CREATE_WQ_FLAG_SCATTER_FCS, IBV_WQ_FLAGS_SCATTER_FCS },
	{ IBV_EXP_CREATE_WQ_FLAG_DELAY_DROP, IBV_WQ_FLAGS_DELAY_DROP },
};

static const struct flag_pair attributes[] = {
	{ IBV_EXP_WQ_ATTR_STATE, IBV_WQ_ATTR_STATE },
	{ IBV_EXP_WQ_ATTR_CURR_STATE, IBV_WQ_ATTR_CURR_STATE },
	{ IBV_EXP_WQ_ATTR_VLAN_OFFLOADS, IBV_WQ_ATTR_FLAGS },
};

static const enum ibv_wq_state states[] = {
	[IBV_EXP_WQS_RESET] = IBV_WQS_RESET,
	[IBV_EXP_WQS_RDY] = IBV_WQS_RDY,
	[IBV_EXP_WQS_ERR] = IBV_WQS_ERR,
};

static int translate_vlan(struct ibv_context *context, uint16_t offloads, uint32_t *flags)
{
	if (offloads & IBV_EXP_RECEIVE_WQ_CVLAN_INSERTION)
		return refuse_inexact(context, "IBV_EXP_RECEIVE_WQ_CVLAN_INSERTION");
	if (offloads & IBV_EXP_RECEIVE_WQ_CVLAN_STRIP)
		*flags |= IBV_WQ_FLAGS_CVLAN_STRIPPING;
	return 0;
}

struct ibv_exp_wq *fallback_create_wq(struct ibv_context *context,
				      struct ibv_exp_wq_init_attr *attr)
{
	struct ibv_wq_init_attr stable = {
		.wq_context = attr->wq_context,
		.wq_type = IBV_WQT_RQ,
		.max_wr = attr->max_recv_wr,
		.max_sge = attr->max_recv_sge,
		.pd = attr->pd,
		.cq = attr->cq,
	};
	struct wrapper *wrapper;
	struct ibv_wq *wq;

	if (attr->wq_type == IBV_EXP_WQT_SRQ)
		FAIL_OBJECT(refuse_inexact(context, "IBV_EXP_WQT_SRQ"));
	if (attr->comp_mask & IBV_EXP_CREATE_WQ_MP_RQ)
		FAIL_OBJECT(refuse_inexact(context, "IBV_EXP_CREATE_WQ_MP_RQ"));
	if (attr->comp_mask & IBV_EXP_CREATE_WQ_FLAGS)
		stable.create_flags = TO_STABLE(create_flags, attr->flags);
	if (require(context, attr->wq_type == IBV_EXP_WQT_RQ, "wq_type is unknown") ||
	    require(context, attr->max_recv_wr, "max_recv_wr must not be 0") ||
	    ((attr->comp_mask & IBV_EXP_CREATE_WQ_VLAN_OFFLOADS) &&
	     translate_vlan(context, attr->vlan_offloads, &stable.create_flags)))
		return NULL;
	stable.comp_mask = stable.create_flags ? IBV_WQ_INIT_ATTR_FLAGS : 0;

	wrapper = wrapper_create(WRAPS_WQ);
	if (!wrapper)
		return NULL;
	wq = ibv_create_wq(context, &stable);
	if (!wrapper_settle(context, wrapper, wq, "ibv_create_wq"))
		return NULL;
	wrapper->wq.handle = wq->handle;
	wrapper->wq.wq_num = wq->wq_num;
	attr->max_recv_wr = stable.max_wr;
	attr->max_recv_sge = stable.max_sge;
	return &wrapper->wq;
}

int fallback_modify_wq(struct ibv_exp_wq *wq, struct ibv_exp_wq_attr *attr)
{
	struct ibv_wq_attr stable = { .attr_mask = TO_STABLE(attributes, attr->attr_mask) };
	int result;

	if (attr->attr_mask & IBV_EXP_WQ_ATTR_STATE) {
		if (require(wq->context, attr->wq_state < ARRAY_SIZE(states),
			    "wq_state is unknown"))
			return EINVAL;
		stable.wq_state = states[attr->wq_state];
	}
	if (attr->attr_mask & IBV_EXP_WQ_ATTR_CURR_STATE) {
		if (require(wq->context, attr->curr_wq_state == wq->state,
			    "curr_wq_state is not the WQ's state"))
			return EINVAL;
		stable.curr_wq_state = states[wq->state];
	}
	if (attr->attr_mask & IBV_EXP_WQ_ATTR_VLAN_OFFLOADS) {
		if (translate_vlan(wq->context, attr->vlan_offloads, &stable.flags))
			return errno;
		stable.flags_mask = IBV_WQ_FLAGS_CVLAN_STRIPPING;
	}
	result = ibv_modify_wq(WRAPPER_OF(wq)->stable, &stable);
	return result ? stable_failed(wq->context, "ibv_modify_wq", result) : 0;
}

int fallback_destroy_wq(struct ibv_exp_wq *wq)
{
	return DESTROY_WRAPPED(ibv_destroy_wq, wq);
}

/* The stable WQs of a table, to be freed; or NULL. */
static struct ibv_wq **unwrap_entries(struct ibv_context *context,
				      const struct ibv_exp_rwq_ind_table_init_attr *attr)
{
	struct ibv_device_attr_ex device;
	int result = ibv_query_device_ex(context, NULL, &device);
	uint64_t count = UINT64_C(1) << MIN(attr->log_ind_tbl_size, 63);
	struct ibv_wq **entries;

	if (result)
		FAIL_OBJECT(stable_failed(context, "ibv_query_device_ex", result));
	if (count > device.rss_caps.max_rwq_indirection_table_size)
		FAIL_OBJECT(verbs_exp_refuse(
			context, device.rss_caps.max_rwq_indirection_tables ? EINVAL : ENOSYS,
			"log_ind_tbl_size is %u, and the device's tables hold %u entries",
			attr->log_ind_tbl_size, device.rss_caps.max_rwq_indirection_table_size));
	entries = allocate(count * sizeof(struct ibv_wq *), "an indirection table");
	for (size_t i = 0; entries && i < count; i++) {
		const struct wrapper *wrapper =
			wrapper_find(context, WRAPS_WQ, attr->ind_tbl[i], "an entry of ind_tbl");

		if (!wrapper) {
			free(entries);
			return NULL;
		}
		entries[i] = wrapper->stable;
	}
	return entries;
}

struct ibv_exp_rwq_ind_table *
fallback_create_rwq_ind_table(struct ibv_context *context,
			      struct ibv_exp_rwq_ind_table_init_attr *attr)
{
	struct ibv_rwq_ind_table_init_attr stable = {
		.log_ind_tbl_size = attr->log_ind_tbl_size,
		.ind_tbl = unwrap_entries(context, attr),
	};
	struct wrapper *wrapper = stable.ind_tbl ? wrapper_create(WRAPS_TABLE) : NULL;
	struct ibv_rwq_ind_table *table =
		wrapper ? ibv_create_rwq_ind_table(context, &stable) : NULL;

	free(stable.ind_tbl);
	if (!wrapper || !wrapper_settle(context, wrapper, table, "ibv_create_rwq_ind_table"))
		return NULL;
	wrapper->table.ind_tbl_handle = table->ind_tbl_handle;
	wrapper->table.ind_tbl_num = table->ind_tbl_num;
	return &wrapper->table;
}

int fallback_destroy_rwq_ind_table(struct ibv_exp_rwq_ind_table *table)
{
	return DESTROY_WRAPPED(ibv_destroy_rwq_ind_table, table);
}
