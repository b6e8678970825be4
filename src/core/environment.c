/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Stores and reads a context's private environment. */
#include <envz.h>
#include <limits.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "src/core/context.h"

/* One for all contexts, so that fork can hold it. Nothing else is locked under it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void lock_environments(void)
{
	pthread_mutex_lock(&lock);
}

static void unlock_environments(void)
{
	pthread_mutex_unlock(&lock);
}

/* Providers read settings under their own locks. Registering first makes fork take ours last. */
__attribute__((constructor(101))) static void watch_forks(void)
{
	pthread_atfork(lock_environments, unlock_environments, unlock_environments);
}

int environment_init(struct environment *environment)
{
	if (getauxval(AT_SECURE) || !environ)
		return 0;
	if (argz_create(environ, &environment->variables, &environment->length))
		return verbs_exp_refuse(NULL, ENOMEM, "no memory for a copy of the environment");
	return 0;
}

void environment_destroy(struct environment *environment)
{
	free(environment->variables);
}

/* Opening a device makes a dozen of these, and envz_get() would read every byte for each. */
static const char *find(const struct environment *environment, const char *name)
{
	size_t length = strlen(name);

	for (size_t at = 0; at < environment->length;
	     at += strlen(environment->variables + at) + 1) {
		const char *entry = environment->variables + at;

		if (*entry == *name && !strncmp(entry, name, length) && entry[length] == '=')
			return entry + length + 1;
	}
	return NULL;
}

static int copy_value(const char *found, char *value, size_t size)
{
	size_t needed;

	if (!found)
		return -1;
	needed = strlen(found) + 1;
	if (needed > size)
		return (int)MIN(needed, INT_MAX);
	memcpy(value, found, needed);
	return 0;
}

/* Appends before it removes, where envz_add() would lose the old value if memory ran out. */
static int replace(struct environment *environment, const char *name, const char *value)
{
	bool existed = envz_entry(environment->variables, environment->length, name);
	size_t added = strlen(name) + strlen(value) + sizeof("=");
	char *grown = realloc(environment->variables, environment->length + added);

	if (!grown)
		return ENOMEM;
	snprintf(grown + environment->length, added, "%s=%s", name, value);
	environment->variables = grown;
	environment->length += added;
	if (existed)
		envz_remove(&environment->variables, &environment->length, name);
	return 0;
}

int environment_set(struct environment *environment, const char *name, const char *value,
		    bool overwrite)
{
	const char *present;
	int error;

	lock_environments();
	present = find(environment, name);
	if (present && !overwrite)
		error = strcmp(present, value) ? EEXIST : 0;
	else
		error = replace(environment, name, value);
	unlock_environments();
	return error;
}

EXPORT int ibv_exp_cmd_getenv(struct ibv_context *context, const char *name, char *value,
			      size_t size)
{
	struct context_record *record = context ? record_of(context) : NULL;
	const char *found;
	int result;

	if (!record)
		return copy_value(secure_getenv(name), value, size);
	lock_environments();
	found = find(&record->environment, name);
	result = copy_value(found, value, size);
	unlock_environments();
	return result;
}
