/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* A context's transport: opening it, joining the fabric, closing it, and disowning it at fork. */
#include "transport/context.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/system.h"
#include "transport/engine.h"
#include "transport/peer.h"
#include "transport/qp.h"
#include "transport/timer.h"

/* Only the pages that are used take up memory. */
struct tables {
	struct soft_endpoint *endpoints[SOFT_NODE_INDEXES];
	struct soft_peer *peers[SOFT_NODES];
	struct soft_list attachments[SOFT_MAX_GROUPS];
};

static void init_lists(struct soft_context *context)
{
	soft_list_init(&context->watched);
	soft_list_init(&context->runnable);
	soft_list_init(&context->timers);
	soft_list_init(&context->xrc_handles);
	soft_list_init(&context->async_events);
	soft_list_init(&context->spare_deliveries);
	soft_timer_init(&context->doom_timer, soft_qps_fail_doomed);
	context->next_timer = SOFT_NEVER;
	soft_flows_forget(context);
}

static int refuse_fabric(struct soft_context *context, int error)
{
	if (error == EPROTO)
		return verbs_exp_refuse(
			context->ibv, error,
			"the fabric is in use by a release with another shared-memory layout than %d; set IBV_SOFT_FABRIC to keep them apart",
			SOFT_LAYOUT_VERSION);
	if (error == EUSERS)
		return verbs_exp_refuse(context->ibv, error,
					"the fabric already has its limit of %u open contexts",
					SOFT_NODES - 2);
	return verbs_exp_refuse(context->ibv, error, "cannot join the fabric in %s: %s",
				SOFT_SHM_ROOT, strerror(error));
}

int soft_context_open(struct soft_context *context, struct ibv_context *ibv)
{
	context->ibv = ibv;
	soft_lock_init(&context->lock);
	init_lists(context);
	soft_engine_init(&context->engine);
	ibv->async_fd = soft_event_fd_create();
	if (ibv->async_fd < 0)
		return verbs_exp_refuse(ibv, errno, "cannot create async_fd: %m");
	return 0;
}

static int create_tables(struct soft_context *context)
{
	struct tables *tables = soft_sparse_alloc(sizeof(*tables));

	if (!tables)
		return ENOMEM;
	context->endpoints = tables->endpoints;
	context->peers = tables->peers;
	context->attachments = tables->attachments;
	for (size_t i = 0; i < SOFT_MAX_GROUPS; i++)
		soft_list_init(&context->attachments[i]);
	return soft_keys_init(&context->keys, &context->node);
}

static void free_tables(struct soft_context *context)
{
	soft_keys_destroy(&context->keys);
	soft_sparse_free(context->endpoints, sizeof(struct tables));
	context->keys.table = NULL;
	context->endpoints = NULL;
}

static int start_node(struct soft_context *context)
{
	bool has_barriers = soft_barriers_register();
	int error =
		soft_node_open(&context->node, context->addresses.identity.fabric_id, has_barriers);

	if (error)
		return error;
	context->lock.may_bias = has_barriers;
	error = soft_engine_start(context);
	if (error)
		soft_node_close(&context->node);
	return error;
}

int soft_context_join(struct soft_context *context)
{
	SOFT_UNCANCELLABLE;
	int error;

	if (context->joined)
		return 0;
	if (create_tables(context)) {
		free_tables(context);
		return verbs_exp_refuse(context->ibv, ENOMEM, "no memory for the context's tables");
	}
	error = start_node(context);
	if (error) {
		free_tables(context);
		return refuse_fabric(context, error);
	}
	context->joined = true;
	return 0;
}

static void drop_peers(struct soft_context *context)
{
	soft_list_for_each(peer, &context->node.links, struct soft_peer, link.member) {
		/* Prompts it to notice that we are gone, and to unmap what was ours. */
		if (context->engine.started)
			soft_link_ring(&peer->link);
		soft_peer_destroy(peer);
	}
}

void soft_context_close(struct soft_context *context)
{
	if (context->engine.started)
		soft_engine_stop(context);
	if (context->joined) {
		drop_peers(context);
		soft_events_discard(context, NULL);
		soft_deliveries_free(context);
		soft_node_close(&context->node);
		free_tables(context);
	}
	close(context->ibv->async_fd);
}

void soft_context_disown(struct soft_context *context)
{
	int async_fd = soft_event_fd_create();

	soft_lock_init(&context->lock);
	context->engine.started = false;
	context->engine.dozing = false;
	if (async_fd >= 0) {
		fcntl(async_fd, F_SETFL, fcntl(context->ibv->async_fd, F_GETFL));
		dup3(async_fd, context->ibv->async_fd, O_CLOEXEC);
		close(async_fd);
	}
	if (!context->joined)
		return;
	soft_node_disown(&context->node);
	drop_peers(context);
}

void soft_context_explain(struct soft_context *context, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(context->reason, sizeof(context->reason), format, arguments);
	va_end(arguments);
}
