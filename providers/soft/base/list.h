/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* A circular intrusive list, whose members can leave without knowing which list they are on. */
#ifndef SOFT_BASE_LIST_H
#define SOFT_BASE_LIST_H

#include "base/util.h"

struct soft_list {
	struct soft_list *next, *previous;
};

static inline void soft_list_init(struct soft_list *list)
{
	list->next = list;
	list->previous = list;
}

/* Of a member: whether it is on no list. */
static inline bool soft_list_empty(const struct soft_list *list)
{
	return list->next == list;
}

static inline void soft_list_remove(struct soft_list *member)
{
	member->previous->next = member->next;
	member->next->previous = member->previous;
	soft_list_init(member);
}

static inline void soft_list_append(struct soft_list *list, struct soft_list *member)
{
	member->previous = list->previous;
	member->next = list;
	list->previous->next = member;
	list->previous = member;
}

/* Moves @member to the end of @list, from whichever list it is on. */
static inline void soft_list_move(struct soft_list *list, struct soft_list *member)
{
	soft_list_remove(member);
	soft_list_append(list, member);
}

/* Moves all of @other to the end of @list. */
static inline void soft_list_splice(struct soft_list *list, struct soft_list *other)
{
	if (soft_list_empty(other))
		return;
	other->next->previous = list->previous;
	list->previous->next = other->next;
	other->previous->next = list;
	list->previous = other->previous;
	soft_list_init(other);
}

#define soft_list_first(list, type, member) container_of((list)->next, type, member)

/* The body may remove @item, and no other member. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define soft_list_for_each(item, list, type, member)                                               \
	for (type *item = soft_list_first(list, type, member), *item##_next;                       \
	     &item->member != (list) &&                                                            \
	     (item##_next = soft_list_first(&item->member, type, member), true);                   \
	     item = item##_next)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
