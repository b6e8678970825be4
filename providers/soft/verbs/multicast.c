/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Attaching QPs to multicast groups. */
#include <fcntl.h>
#include <stdlib.h>

#include "transport/progress.h"
#include "verbs/ethernet/objects.h"
#include "verbs/objects.h"
#include "verbs/ops.h"

#define PERMISSIVE_LID 0xffff

static struct soft_attachment *find_attachment(struct soft_verbs_qp *qp, size_t group,
					       uint32_t *members)
{
	*members = 0;
	soft_list_for_each(attachment, &qp->qp.endpoint.context->attachments[group],
			   struct soft_attachment, member) {
		if (attachment->endpoint == &qp->qp.endpoint)
			return attachment;
		++*members;
	}
	return NULL;
}

static void leave_if_empty(struct soft_context *context, size_t group)
{
	if (soft_list_empty(&context->attachments[group]))
		soft_record_release(&context->node.registry->groups[group], context->node.number);
}

static int check_group(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid)
{
	return soft_require(qp->context, qp->qp_type == IBV_QPT_UD,
			    "only a UD or raw packet QP can join a group")
		       ?: soft_require(
				  qp->context,
				  soft_gid_is_multicast(gid) &&
					  (to_transport(qp->context)->addresses.identity.ethernet ||
					   (lid >= SOFT_LID_MULTICAST && lid != PERMISSIVE_LID)),
				  "a group needs a multicast GID, and a LID from 0xc000 to 0xfffe");
}

static const uint8_t *mac_of(const union ibv_gid *gid)
{
	return gid->raw + sizeof(gid->raw) - ETH_ALEN;
}

static int attach_mcast(struct ibv_qp *ibv, const union ibv_gid *gid, uint16_t lid)
{
	struct soft_context *context = to_transport(ibv->context);
	struct soft_registry *registry = context->node.registry;
	struct soft_attachment *attachment;
	struct soft_record *record;
	SOFT_LOCKED(context);
	uint32_t members;
	size_t group;

	if (to_qp(ibv)->qp.wire)
		return soft_wire_join(to_qp(ibv), mac_of(gid));
	if (check_group(ibv, gid, lid))
		return EINVAL;
	soft_progress_settle(context);
	record = soft_record_open(registry, registry->groups, SOFT_MAX_GROUPS, gid, O_CREAT,
				  context->node.number);
	if (!record)
		return verbs_exp_refuse(ibv->context, errno,
					"cannot add to the fabric's at most %d groups: %m",
					SOFT_MAX_GROUPS);
	group = record - registry->groups;
	if (find_attachment(to_qp(ibv), group, &members))
		return 0;
	attachment = members < SOFT_MAX_GROUP_QPS ? malloc(sizeof(*attachment)) : NULL;
	if (!attachment) {
		leave_if_empty(context, group);
		return verbs_exp_refuse(ibv->context, ENOMEM,
					"no room in the group, which has %u QPs of at most %d",
					members, SOFT_MAX_GROUP_QPS);
	}
	attachment->endpoint = &to_qp(ibv)->qp.endpoint;
	soft_list_append(&context->attachments[group], &attachment->member);
	to_qp(ibv)->groups++;
	return 0;
}

static bool detach(struct soft_verbs_qp *qp, size_t group)
{
	uint32_t members;
	struct soft_attachment *attachment = find_attachment(qp, group, &members);

	if (!attachment)
		return false;
	soft_list_remove(&attachment->member);
	free(attachment);
	qp->groups--;
	leave_if_empty(qp->qp.endpoint.context, group);
	return true;
}

static int detach_mcast(struct ibv_qp *ibv, const union ibv_gid *gid, uint16_t lid)
{
	struct soft_context *context = to_transport(ibv->context);
	struct soft_registry *registry = context->node.registry;
	struct soft_record *record;
	SOFT_LOCKED(context);

	if (to_qp(ibv)->qp.wire)
		return soft_wire_leave(to_qp(ibv), mac_of(gid));
	if (check_group(ibv, gid, lid))
		return EINVAL;
	soft_progress_settle(context);
	record = soft_record_find(registry, registry->groups, SOFT_MAX_GROUPS, gid);
	return soft_require(ibv->context, record && detach(to_qp(ibv), record - registry->groups),
			    "the QP is not attached to that group");
}

void soft_detach_all(struct soft_verbs_qp *qp)
{
	for (size_t group = 0; qp->groups; group++)
		detach(qp, group);
}

void soft_set_multicast_ops(struct ibv_context *context)
{
	SOFT_SET_OPS(context, .attach_mcast = attach_mcast, .detach_mcast = detach_mcast);
}
