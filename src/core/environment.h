/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* A context's private copy of the environment. */
#ifndef CORE_ENVIRONMENT_H
#define CORE_ENVIRONMENT_H

#include "src/core/util.h"

struct environment {
	char *variables; /* an envz vector */
	size_t length;
};

/* Copies the process environment, which a privileged process ignores. Returns 0 or refuses. */
int environment_init(struct environment *environment);
void environment_destroy(struct environment *environment);

/* Returns 0, or EEXIST or ENOMEM and changes nothing. */
int environment_set(struct environment *environment, const char *name, const char *value,
		    bool overwrite);

#endif
