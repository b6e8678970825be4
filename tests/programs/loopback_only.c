/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* A preload that keeps the test programs' servers, which bind the wildcard address, on loopback. */
#include <netinet/in.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int bind(int socket, __CONST_SOCKADDR_ARG address, socklen_t length)
{
	union {
		struct sockaddr any;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
	} local = { 0 };

	if (length > sizeof(local))
		return (int)syscall(SYS_bind, socket, address.__sockaddr__, length);
	memcpy(&local, address.__sockaddr__, length);
	if (local.any.sa_family == AF_INET && local.v4.sin_addr.s_addr == htonl(INADDR_ANY))
		local.v4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	/* The clients use IPv4, which an IPv6 socket serves at the mapped address. */
	if (local.any.sa_family == AF_INET6 && IN6_IS_ADDR_UNSPECIFIED(&local.v6.sin6_addr)) {
		local.v6.sin6_addr.s6_addr32[2] = htonl(0xffff);
		local.v6.sin6_addr.s6_addr32[3] = htonl(INADDR_LOOPBACK);
	}
	return (int)syscall(SYS_bind, socket, &local, length);
}
