/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Small things that every layer uses. */
#ifndef CORE_UTIL_H
#define CORE_UTIL_H

#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include <infiniband/verbs.h>

/* A symbol must also be named in the version script to leave the library. */
#define EXPORT __attribute__((visibility("default")))

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define unlikely(condition) __builtin_expect(!!(condition), 0)

/* Whether a table that carries its size in sz was built with @member. */
#define HAS_MEMBER(table, member)                                                                  \
	((table)->sz >= offsetof(typeof(*(table)), member) + sizeof(typeof((table)->member)))

/*
 * The ways in which a verb reports an error, named as in the list of verbs. Each evaluates @error,
 * which has set errno, and returns.
 */
#define FAIL_ERRNO(error) return (error)
#define FAIL_NEGATED(error) return -(error) /* NOLINT(bugprone-macro-parentheses) */
#define FAIL_MINUS_ONE(error) return (void)(error), -1
#define FAIL_OBJECT(error) return (void)(error), NULL
#define FAIL_NOTHING(error) return (void)(error)
#define FAIL_POST(error) return (void)(bad_wr && (*bad_wr = wr)), (error)
#define FAIL_NEGATED_POST(error) FAIL_POST(-(error))
#define FAIL_INTF(error)                                                                           \
	return (void)(status && (*status = IBV_EXP_INTF_STAT_INTF_NOT_SUPPORTED)), (void)(error),  \
	       NULL

/*
 * Guards the library's process-wide lists. It is recursive, because providers register from within
 * a listing. Providers take their own locks under it, so fork cannot wait for it: a child starts
 * with a fresh lock, and finds the lists whole because they change only through the macros below.
 */
void library_lock(void);
void library_unlock(void);

/* In the list at *@head, the link that points to @node; the last link if there is none. */
#define LINK_TO(head, node)                                                                        \
	({                                                                                         \
		typeof(head) link_ = (head);                                                       \
		while (*link_ && *link_ != (node))                                                 \
			link_ = &(*link_)->next;                                                   \
		link_;                                                                             \
	})

/* The release keeps a child of fork from finding a node that is not yet filled in. */
#define LINK_IN(link, node)                                                                        \
	({                                                                                         \
		typeof(link) at_ = (link);                                                         \
		(node)->next = *at_;                                                               \
		__atomic_store_n(at_, node, __ATOMIC_RELEASE);                                     \
	})

/* These take the lock themselves. */
#define LINK_FIRST(head, node) (library_lock(), LINK_IN(head, node), library_unlock())
#define LINK_LAST(head, node) (library_lock(), LINK_IN(LINK_TO(head, NULL), node), library_unlock())
#define UNLINK(head, node) (library_lock(), *LINK_TO(head, node) = (node)->next, library_unlock())

/* Zeroed memory, or a refusal with ENOMEM that names @what. */
void *allocate(size_t size, const char *what);

/*
 * Lays the non-NULL entries of @ops over @table. Both are a size followed by function pointers, and
 * either may be the longer.
 */
void overlay_table(void *table, const void *ops);

/* Removes blanks from both ends, in place. */
char *trim(char *text);

#endif
