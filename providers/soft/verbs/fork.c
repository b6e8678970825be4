/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The handlers that run around fork. */
#include "verbs/fork.h"

#include "memory/atomic.h"
#include "transport/bypass.h"

static pthread_mutex_t contexts_lock = PTHREAD_MUTEX_INITIALIZER;
static struct soft_list contexts = { &contexts, &contexts };

void soft_fork_block(void)
{
	pthread_mutex_lock(&contexts_lock);
}

void soft_fork_unblock(void)
{
	pthread_mutex_unlock(&contexts_lock);
}

void soft_fork_track(struct soft_verbs_context *context)
{
	soft_list_append(&contexts, &context->member);
}

static void before_fork(void)
{
	soft_fork_block();
	soft_list_for_each(context, &contexts, struct soft_verbs_context, member)
		soft_lock_mutex(&context->transport.lock);
}

static void in_parent(void)
{
	soft_list_for_each(context, &contexts, struct soft_verbs_context, member)
		soft_unlock(&context->transport.lock, NULL);
	soft_fork_unblock();
}

static void in_child(void)
{
	int saved_errno = errno;

	soft_bypass_forget_thread();
	soft_atomic_reset_locks();
	soft_list_for_each(context, &contexts, struct soft_verbs_context, member) {
		soft_unlock(&context->transport.lock, NULL);
		soft_context_disown(&context->transport);
	}
	soft_fork_unblock();
	errno = saved_errno;
}

void soft_fork_register(void)
{
	pthread_atfork(before_fork, in_parent, in_child);
}
