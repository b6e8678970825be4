/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* A host that does not link the library unloads the module that does, with a connection open. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "unloading.h"

static void insist(bool condition, const char *what)
{
	if (condition)
		return;
	fprintf(stderr, "failed: %s\n", what);
	exit(EXIT_FAILURE);
}

/* Only the target's engine, which is the library's code, can complete this. */
static void write_word(struct connection *connection, uint64_t value)
{
	struct ibv_send_wr *bad;
	struct ibv_wc wc;

	*connection->source = value;
	insist(!ibv_post_send(connection->qp, &connection->write, &bad), "posting");
	while (!ibv_poll_cq(connection->qp->send_cq, 1, &wc))
		usleep(100);
	insist(wc.status == IBV_WC_SUCCESS && *connection->target == value, "the write");
}

int main(void)
{
	static struct connection connections[2];
	char fabric[32];

	alarm(60);
	snprintf(fabric, sizeof(fabric), "unloading-%d", getpid());
	setenv("IBV_SOFT_FABRIC", fabric, 1);
	setenv("IBV_SOFT_DEVICES", "soft_0", 1);
	for (struct connection *connection = connections; connection < connections + 2;
	     connection++) {
		void *module = dlopen(MODULE, RTLD_NOW);
		void (*open_it)(struct connection *) =
			module ? dlsym(module, "open_connection") : NULL;
		int status = -1;

		insist(open_it, open_it ? "" : dlerror());
		open_it(connection);
		write_word(connection, 1);
		insist(!dlclose(module) && !dlopen(MODULE, RTLD_NOW | RTLD_NOLOAD), "unloading");
		for (uint64_t value = 2; value < 100; value++)
			write_word(connection, value);
		/* The library's fork handlers must still be there. */
		if (!fork())
			_exit(EXIT_SUCCESS);
		insist(wait(&status) > 0 && !status, "fork");
		write_word(connections, 100);
	}
	return EXIT_SUCCESS;
}
