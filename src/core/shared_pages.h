/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What the library does for shared regions besides what providers ask. */
#ifndef CORE_SHARED_PAGES_H
#define CORE_SHARED_PAGES_H

/* Removes the files of shared regions whose owners have died. */
void shared_pages_remove_orphans(void);

#endif
