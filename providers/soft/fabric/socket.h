/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* A node's datagram socket, over which greetings carry segments and channels. */
#ifndef SOFT_FABRIC_SOCKET_H
#define SOFT_FABRIC_SOCKET_H

#include "fabric/node.h"

/* These return 0 or an errno value. */
int soft_socket_open(struct soft_node *node);
void soft_socket_close(struct soft_node *node);

/* Sends our segment, and the link's outbound channel if that has not gone yet. Never blocks. */
int soft_socket_send(struct soft_node *node, const struct soft_link *link);

#endif
