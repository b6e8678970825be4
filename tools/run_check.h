/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Asks the library whether it accepts the settings in the environment. */
#ifndef TOOLS_RUN_CHECK_H
#define TOOLS_RUN_CHECK_H

/* Returns why @library cannot be loaded or refuses a setting, or NULL. Call it just before exec. */
const char *find_bad_setting(const char *library);

#endif
