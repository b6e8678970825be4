/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Memory windows. */
#include "verbs/ops.h"
#include "verbs/post.h"

struct soft_mw {
	struct soft_object object;
	struct ibv_mw ibv;
	struct soft_key key;
};

SOFT_DOWNCAST(mw, ibv_mw, soft_mw, ibv)

static void release_mw(struct soft_verbs_context *context, void *object)
{
	struct soft_mw *mw = object;

	soft_key_remove(&context->transport.keys, &mw->key);
	to_pd(mw->ibv.pd)->object.users--;
}

static struct ibv_mw *alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type)
{
	SOFT_LOCKED(to_transport(pd->context));
	struct soft_mw *mw;

	if (soft_require(pd->context, type == IBV_MW_TYPE_1 || type == IBV_MW_TYPE_2,
			 "a window is of type 1 or 2"))
		return NULL;
	mw = soft_object_create(pd->context, SOFT_MW, sizeof(*mw), release_mw);
	if (!mw)
		return NULL;
	to_pd(pd)->object.users++;
	mw->key.role = type == IBV_MW_TYPE_1 ? SOFT_ROLE_WINDOW_1 : SOFT_ROLE_WINDOW_2;
	mw->key.view.pd = pd->handle;
	soft_key_insert(&to_transport(pd->context)->keys, &mw->key);
	mw->ibv =
		(struct ibv_mw){ pd->context, pd, mw->key.key, soft_key_index(mw->key.key), type };
	return &mw->ibv;
}

static int dealloc_mw(struct ibv_mw *mw)
{
	return soft_object_destroy_unused(mw->context, &to_mw(mw)->object, "window");
}

/* The request holds keys, not pointers, so nothing dangles if either object goes first. */
int soft_wqe_set_bind(const struct soft_verbs_qp *qp, struct soft_wqe *wqe, const struct ibv_mw *mw,
		      uint32_t rkey, const struct ibv_mw_bind_info *info)
{
	struct ibv_context *ibv = qp->ibv.context;

	if (soft_require(ibv, mw && mw->context == ibv, "the window must be of this context") ||
	    soft_require(ibv, !info->length || (info->mr && info->mr->context == ibv),
			 "a bind needs a region of this context") ||
	    soft_require(ibv,
			 mw->type != IBV_MW_TYPE_1 ||
				 !(info->mw_access_flags & IBV_ACCESS_ZERO_BASED),
			 "a type 1 window cannot be zero-based"))
		return EINVAL;
	soft_wqe_set_target(wqe, info->addr, rkey);
	wqe->immediate = mw->handle << 8;
	wqe->bind.length = info->length;
	wqe->bind.lkey = info->length ? info->mr->lkey : 0;
	wqe->bind.access = info->mw_access_flags;
	return 0;
}

static int bind_mw(struct ibv_qp *ibv, struct ibv_mw *mw, struct ibv_mw_bind *bind)
{
	struct soft_verbs_qp *qp = to_qp(ibv);
	uint32_t rkey = ibv_inc_rkey(mw->rkey);
	struct soft_wqe *wqe;
	int error;
	SOFT_POSTING(qp);

	error = soft_post_start(qp, bind->wr_id, SOFT_BIND_TYPE_1, bind->send_flags, &wqe)
			?: soft_wqe_set_bind(qp, wqe, mw, rkey, &bind->bind_info);
	if (error)
		return error;
	mw->rkey = rkey;
	qp->qp.sq.posted++;
	soft_sq_run(&qp->qp);
	return 0;
}

void soft_set_mw_ops(struct ibv_context *context)
{
	SOFT_SET_OPS(context, .alloc_mw = alloc_mw, .bind_mw = bind_mw, .dealloc_mw = dealloc_mw);
}
