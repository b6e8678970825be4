/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The library's lock, and allocation and text helpers. */
#include <ctype.h>
#include <pthread.h>

#include <infiniband/driver_exp.h>

#include "src/core/util.h"

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

static void reset_lock_in_child(void)
{
	lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
}

__attribute__((constructor)) static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, reset_lock_in_child);
}

void library_lock(void)
{
	pthread_mutex_lock(&lock);
}

void library_unlock(void)
{
	pthread_mutex_unlock(&lock);
}

void *allocate(size_t size, const char *what)
{
	void *memory = calloc(1, size);

	if (!memory)
		verbs_exp_refuse(NULL, ENOMEM, "no memory for %s", what);
	return memory;
}

void overlay_table(void *table, const void *ops)
{
	size_t size = MIN(*(size_t *)table, *(const size_t *)ops);
	void (*op)(void);

	for (size_t at = sizeof(size_t); at + sizeof(op) <= size; at += sizeof(op)) {
		memcpy(&op, (const char *)ops + at, sizeof(op));
		if (op)
			memcpy((char *)table + at, &op, sizeof(op));
	}
}

char *trim(char *text)
{
	size_t length;

	while (isspace((unsigned char)*text))
		text++;
	length = strlen(text);
	while (length && isspace((unsigned char)text[length - 1]))
		text[--length] = '\0';
	return text;
}
