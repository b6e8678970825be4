/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Loads provider and plug-in libraries, and remembers why any was skipped. */
#ifndef CORE_LOADER_H
#define CORE_LOADER_H

/* Loads the configured providers and plug-ins, the first time that it is called. */
void providers_load(void);

/* Tells the loader that the library being loaded has registered something. */
void providers_note_registration(void);

/* Keeps the calling thread's last refusal for verbs_exp_load_problem(). */
void providers_note_problem(void);

#endif
