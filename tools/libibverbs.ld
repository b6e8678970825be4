/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Under ibv_exp_run this is what -libverbs finds: libibverbs-exp first, and then stock. */
INPUT(-libverbs-exp libibverbs.so.1)
