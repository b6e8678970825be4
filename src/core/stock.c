/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Finds stock libibverbs and its symbols. */
#include <dlfcn.h>

#include <infiniband/driver_exp.h>

#include "src/core/stock.h"

void *stock_symbol(void *_Atomic *cache, const char *name, const char *version)
{
	void *symbol = atomic_load_explicit(cache, memory_order_relaxed);
	int saved_errno;
	void *stock;

	if (symbol)
		return symbol;

	/* By name, since RTLD_NEXT misses a library loaded before us or in a local scope. */
	saved_errno = errno;
	stock = dlopen("libibverbs.so.1", RTLD_LAZY | RTLD_NODELETE);
	if (stock) {
		symbol = dlvsym(stock, name, version);
		dlclose(stock);
	}
	atomic_store_explicit(cache, symbol, memory_order_relaxed);
	errno = saved_errno;
	return symbol;
}

int stock_check_link_order(void)
{
	void *first = dlvsym(RTLD_DEFAULT, "ibv_close_device", "IBVERBS_1.1");

	if (first != (void *)STOCK(ibv_close_device, "1.1"))
		return 0;
	return verbs_exp_refuse(
		NULL, ENOSYS,
		"libibverbs comes before libibverbs-exp in the link order, so exp verbs would miss destructors: link -libverbs-exp first, or use ibv_exp_run");
}
