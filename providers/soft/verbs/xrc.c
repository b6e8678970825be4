/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* XRC domains, and the target QPs that their processes share. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "verbs/objects.h"
#include "verbs/ops.h"

static void release_xrcd(struct soft_verbs_context *context, void *object)
{
	struct soft_xrcd *xrcd = object;

	soft_list_remove(&xrcd->member);
	if (xrcd->fd >= 0)
		close(xrcd->fd);
	soft_list_for_each(other, &context->xrc_domains, struct soft_xrcd, member)
		if (other->record == xrcd->record)
			return;
	if (xrcd->record)
		soft_record_release(xrcd->record, context->transport.node.number);
}

/* A domain is named by its file, which we keep open so that the name stays its own. */
static int name_domain(struct soft_verbs_context *context, struct soft_xrcd *xrcd, int fd,
		       uint64_t name[2])
{
	struct soft_node *node = &context->transport.node;
	struct stat status;

	if (fd == -1) {
		name[0] = UINT64_MAX - node->number;
		name[1] = (uint64_t)node->generation << 32 | ++context->next_handle;
		return 0;
	}
	xrcd->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (xrcd->fd < 0 || fstat(xrcd->fd, &status))
		return verbs_exp_refuse(context->transport.ibv, errno, "cannot use fd %d: %m", fd)
			       ?: EBADF;
	name[0] = status.st_dev;
	name[1] = status.st_ino;
	return 0;
}

static struct ibv_xrcd *open_xrcd(struct ibv_context *ibv, struct ibv_xrcd_init_attr *attr)
{
	struct soft_verbs_context *context = to_verbs_context(ibv);
	struct soft_node *node = &context->transport.node;
	SOFT_LOCKED(&context->transport);
	struct soft_xrcd *xrcd;
	uint64_t name[2];

	if (soft_require(ibv, attr->comp_mask == IBV_XRCD_INIT_ATTR_RESERVED - 1,
			 "comp_mask must be exactly FD and OFLAGS"))
		return NULL;
	xrcd = soft_object_create(ibv, SOFT_OTHER, sizeof(*xrcd), release_xrcd);
	if (!xrcd)
		return NULL;
	xrcd->fd = -1;
	soft_list_append(&context->xrc_domains, &xrcd->member);
	if (name_domain(context, xrcd, attr->fd, name))
		return soft_object_destroy(ibv, &xrcd->object);
	xrcd->record =
		soft_record_open(node->registry, node->registry->xrc_domains, SOFT_MAX_XRC_DOMAINS,
				 name, attr->fd == -1 ? O_CREAT : attr->oflags, node->number);
	if (xrcd->record) {
		xrcd->domain = xrcd->record - node->registry->xrc_domains;
		return &xrcd->ibv;
	}
	/* The first two are the kernel's codes. */
	if (errno == ENOENT)
		verbs_exp_refuse(ibv, EAGAIN,
				 "the file has no XRC domain, and oflags lacks O_CREAT");
	else if (errno == EEXIST)
		verbs_exp_refuse(ibv, EINVAL, "the file has an XRC domain, and oflags has O_EXCL");
	else
		verbs_exp_refuse(ibv, errno,
				 "cannot add to the fabric's at most %d XRC domains: %m",
				 SOFT_MAX_XRC_DOMAINS);
	return soft_object_destroy(ibv, &xrcd->object);
}

static int close_xrcd(struct ibv_xrcd *xrcd)
{
	return soft_object_destroy_unused(xrcd->context, &to_xrcd(xrcd)->object, "XRC domain");
}

void soft_xrc_release_target(struct soft_verbs_context *context, struct soft_verbs_qp *qp)
{
	struct soft_xrc_target *target = qp->xrc.target;

	if (!target)
		return;
	qp->xrc.target = NULL;
	soft_list_remove(&qp->xrc.member);
	soft_list_for_each(other, &context->transport.xrc_handles, struct soft_xrc_handle, member)
		if (other->target == target)
			return;
	soft_record_release(&target->record, context->transport.node.number);
}

static struct soft_xrc_target *new_target(struct soft_registry *registry, uint32_t domain)
{
	uint32_t first = registry->next_xrc_target;

	for (uint32_t i = 0; i < SOFT_MAX_XRC_TARGETS; i++) {
		struct soft_xrc_target *target =
			&registry->xrc_targets[(first + i) % SOFT_MAX_XRC_TARGETS];

		if (soft_record_holder(registry, &target->record, 1))
			continue;
		registry->next_xrc_target = first + i + 1;
		target->domain = domain;
		target->events = 0;
		target->attr = (struct ibv_qp_attr){ .qp_state = IBV_QPS_RESET };
		return target;
	}
	return NULL;
}

/* Takes hold of the target @number, or with 0 of a new one. */
static struct soft_xrc_target *hold_target(struct soft_context *context, uint32_t domain,
					   uint32_t number)
{
	struct soft_registry *registry = context->node.registry;
	struct soft_xrc_target *target;

	if (!soft_records_lock(registry)) {
		verbs_exp_refuse(context->ibv, errno,
				 "a stopped process holds the fabric's registry");
		return NULL;
	}
	target = number ? soft_xrc_find(registry, number) : new_target(registry, domain);
	if (target && target->domain == domain)
		soft_record_hold(&target->record, context->node.number);
	else
		target = NULL;
	soft_records_unlock(registry);
	if (!target && number)
		verbs_exp_refuse(context->ibv, EINVAL, "the domain has no XRC target %#x", number);
	else if (!target)
		verbs_exp_refuse(context->ibv, ENOMEM, "the fabric has its limit of %d XRC targets",
				 SOFT_MAX_XRC_TARGETS);
	return target;
}

static struct soft_verbs_qp *open_target(struct ibv_context *ibv, struct ibv_xrcd *xrcd,
					 uint32_t number)
{
	struct soft_context *context = to_transport(ibv);
	struct soft_verbs_qp *qp;

	if (soft_require(ibv, xrcd && xrcd->context == ibv,
			 "an XRC target needs an xrcd of this context"))
		return NULL;
	qp = soft_qp_create_object(ibv, SOFT_XRC);
	if (!qp)
		return NULL;
	qp->xrc.target = hold_target(context, to_xrcd(xrcd)->domain, number);
	if (!qp->xrc.target)
		return soft_object_destroy(ibv, &qp->object);
	qp->xrc.source = &qp->qp.endpoint.source;
	qp->xrc.events_seen = qp->xrc.target->events;
	soft_list_append(&context->xrc_handles, &qp->xrc.member);
	qp->used[0] = &to_xrcd(xrcd)->object;
	qp->used[0]->users++;
	qp->ibv.qp_num = soft_xrc_number(context->node.registry, qp->xrc.target);
	return qp;
}

struct soft_verbs_qp *soft_xrc_create_target(struct ibv_context *ibv,
					     struct ibv_qp_init_attr_ex *attr)
{
	struct soft_verbs_qp *qp =
		open_target(ibv, attr->comp_mask & IBV_QP_INIT_ATTR_XRCD ? attr->xrcd : NULL, 0);

	if (qp)
		attr->cap = (struct ibv_qp_cap){ 0 };
	return qp;
}

static struct ibv_qp *open_qp(struct ibv_context *ibv, struct ibv_qp_open_attr *attr)
{
	uint32_t needed = IBV_QP_OPEN_ATTR_NUM | IBV_QP_OPEN_ATTR_XRCD | IBV_QP_OPEN_ATTR_TYPE;
	SOFT_LOCKED(to_transport(ibv));
	struct soft_verbs_qp *qp;

	if (soft_require(ibv,
			 (attr->comp_mask & ~IBV_QP_OPEN_ATTR_CONTEXT) == needed && attr->qp_num &&
				 attr->qp_type == IBV_QPT_XRC_RECV,
			 "ibv_open_qp needs a qp_num, an xrcd, and the type IBV_QPT_XRC_RECV"))
		return NULL;
	qp = open_target(ibv, attr->xrcd, attr->qp_num);
	return qp ? &qp->ibv : NULL;
}

void soft_set_xrc_ops(struct ibv_context *context)
{
	SOFT_SET_OPS(context, .open_xrcd = open_xrcd, .close_xrcd = close_xrcd, .open_qp = open_qp);
}
