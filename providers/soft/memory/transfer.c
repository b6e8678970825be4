/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Transfers that are more than one copy: lists, indirect keys and on-demand memory. */
#include "memory/transfer.h"

#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#define PIECES 256

int soft_populate(uint64_t addr, uint64_t length, bool write)
{
	uint64_t start = addr & ~((uint64_t)getpagesize() - 1);
	int error;

	if (!length)
		return 0;
	if (addr + length < addr)
		return EFAULT;
	do
		error = madvise(soft_pointer(start), addr + length - start,
				write ? MADV_POPULATE_WRITE : MADV_POPULATE_READ);
	while (error && errno == EINTR);
	return error ? EFAULT : 0;
}

/* The kernel makes the copy, to or from our scratch space, and reports a hole as an error. */
static bool transfer_paged(const struct soft_node *node, uint64_t host, uint8_t *buffer,
			   size_t length, bool store, bool relaxed)
{
	SOFT_UNCANCELLABLE;
	const off_t scratch = offsetof(struct soft_segment, scratch);

	while (length) {
		struct iovec pieces[PIECES];
		size_t size = 0;
		int count = (int)soft_copy_cut(pieces, PIECES, soft_pointer(host), host,
					       soft_min(length, SOFT_SCRATCH_SIZE), relaxed, &size);

		if (store) {
			memcpy(node->segment->scratch, buffer, size);
			if (preadv(node->segment_fd, pieces, count, scratch) != (ssize_t)size)
				return false;
		} else {
			if (pwritev(node->segment_fd, pieces, count, scratch) != (ssize_t)size)
				return false;
			memcpy(buffer, node->segment->scratch, size);
		}
		host += size;
		buffer += size;
		length -= size;
	}
	return true;
}

bool soft_transfer_unmapped(const struct soft_keys *keys, const struct soft_key *key, uint64_t addr,
			    void *buffer, size_t length, enum soft_transfer how)
{
	bool store = soft_transfer_stores(how);
	bool relaxed = how == SOFT_LOAD || how == SOFT_STORE ||
		       (key->view.access & IBV_ACCESS_RELAXED_ORDERING);

	for (uint64_t done = 0, size; done < length; done += size) {
		uint8_t *part = (uint8_t *)buffer + done;
		uint64_t at = addr + done;
		const struct soft_key *leaf;

		size = length - done;
		leaf = soft_key_resolve(keys, key, &at, &size, store);
		if (!leaf)
			return false;
		if (leaf->kind == SOFT_KEY_PLAIN)
			soft_transfer_mapped(key, soft_key_pointer(leaf, at), part, size, how);
		else if (leaf->kind == SOFT_KEY_NULL && !store)
			memset(part, 0, size);
		else if (leaf->kind == SOFT_KEY_PAGED &&
			 !transfer_paged(keys->node, (uintptr_t)soft_key_pointer(leaf, at), part,
					 size, store, relaxed))
			return false;
	}
	return true;
}

bool soft_sgl_transfer_any(const struct soft_keys *keys, struct soft_sgl sgl, uint32_t offset,
			   void *buffer, uint32_t length, enum soft_transfer how,
			   char reason[SOFT_REASON_SIZE])
{
	for (const struct ibv_sge *sge = sgl.sges; length; sge++) {
		struct soft_access access;
		const struct soft_key *key;

		if (offset >= sge->length) {
			offset -= sge->length;
			continue;
		}
		access = (struct soft_access){
			.addr = sge->addr + offset,
			.length = soft_min(length, sge->length - offset),
			.key = sge->lkey,
			.pd = sgl.pd,
			.rights = soft_local_rights(soft_transfer_stores(how)),
		};
		key = soft_key_check(keys, &access);
		if (!key || !soft_transfer(keys, key, access.addr, buffer, access.length, how)) {
			soft_key_explain(keys, &access, reason);
			return false;
		}
		buffer = (uint8_t *)buffer + access.length;
		length -= access.length;
		offset = 0;
	}
	return true;
}
