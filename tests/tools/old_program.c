/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* A program as written for MLNX_OFED: it includes verbs.h alone, and links -libverbs alone. */
#include <infiniband/verbs.h>

int main(void)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context = devices && *devices ? ibv_open_device(*devices) : NULL;
	struct ibv_exp_device_attr attr = { .comp_mask = IBV_EXP_DEVICE_ATTR_EXP_CAP_FLAGS };

	if (!context || ibv_exp_query_device(context, &attr)) {
		perror("old_program");
		return 1;
	}
	printf("%s %s DC\n", ibv_get_device_name(*devices),
	       attr.exp_device_cap_flags & IBV_EXP_DEVICE_DC_TRANSPORT ? "has" : "lacks");
	ibv_free_device_list(devices);
	return ibv_close_device(context);
}
