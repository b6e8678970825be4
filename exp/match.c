/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Decides whether a plug-in is meant for a device. */
#include <fnmatch.h>
#include <netlink/attr.h>
#include <netlink/msg.h>
#include <netlink/netlink.h>
#include <rdma/rdma_netlink.h>

#include "exp/plugins.h"

static int store_driver_id(struct nl_msg *message, void *driver_id)
{
	struct nlattr *found =
		nlmsg_find_attr(nlmsg_hdr(message), 0, RDMA_NLDEV_ATTR_UVERBS_DRIVER_ID);

	if (found)
		*(uint32_t *)driver_id = nla_get_u32(found);
	return NL_STOP;
}

/* 0, which is RDMA_DRIVER_UNKNOWN, if the kernel does not say. */
static uint32_t kernel_driver_id(struct ibv_context *context)
{
	int index = ibv_get_device_index(context->device);
	struct nl_sock *socket;
	struct nl_msg *request;
	uint32_t driver_id = 0;

	if (index < 0)
		return 0;
	socket = nl_socket_alloc();
	request =
		nlmsg_alloc_simple(RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_GET_CHARDEV), 0);
	if (socket && request && !nl_connect(socket, NETLINK_RDMA) &&
	    !nl_socket_modify_cb(socket, NL_CB_VALID, NL_CB_CUSTOM, store_driver_id, &driver_id) &&
	    !nla_put_u32(request, RDMA_NLDEV_ATTR_DEV_INDEX, index) &&
	    !nla_put_string(request, RDMA_NLDEV_ATTR_CHARDEV_TYPE, "uverbs") &&
	    nl_send_auto(socket, request) >= 0)
		nl_recvmsgs_default(socket);
	nlmsg_free(request);
	nl_socket_free(socket);
	return driver_id;
}

static bool has_ids(struct ibv_context *context, const struct verbs_exp_match *match)
{
	struct ibv_device_attr attr;

	return !ibv_query_device(context, &attr) &&
	       (!match->vendor_id || match->vendor_id == attr.vendor_id) &&
	       (!match->part_id || match->part_id == attr.vendor_part_id);
}

bool device_matches(struct ibv_context *context, const struct verbs_exp_match *matches)
{
	for (const struct verbs_exp_match *match = matches;; match++) {
		bool by_ids = match->vendor_id || match->part_id;

		if (!match->name && !match->driver_id && !by_ids)
			return false;
		if ((!match->name || !fnmatch(match->name, context->device->name, 0)) &&
		    (!match->driver_id || match->driver_id == kernel_driver_id(context)) &&
		    (!by_ids || has_ids(context, match)))
			return true;
	}
}
