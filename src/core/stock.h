/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Calls into stock libibverbs, past our own definitions of its symbols. */
#ifndef CORE_STOCK_H
#define CORE_STOCK_H

#include "src/core/util.h"

/* Stock's definition of a symbol, looked up once into @cache. NULL if this release has none. */
void *stock_symbol(void *_Atomic *cache, const char *name, const char *version);

#define STOCK_AS(type, name, version)                                                              \
	({                                                                                         \
		static void *_Atomic cache;                                                        \
		(type) stock_symbol(&cache, name, "IBVERBS_" version);                             \
	})

#define STOCK(function, version) STOCK_AS(typeof(&(function)), #function, version)

/* Returns 0, or refuses if the program's stable calls reach stock without passing through us. */
int stock_check_link_order(void);

#endif
