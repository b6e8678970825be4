#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# Every verb that the application headers define has a manual page.
set -eu
cd "${top_srcdir:?}"
documented=$(man/page-names man/*.3)
verbs=$(sed -nE 's/^([a-z][a-z0-9_ ]*[ *])?(ibv_exp_[a-z_]+)\(.*/\2/p' \
	include/infiniband/exp/*.h include/infiniband/peer_ops.h)
[ -n "$verbs" ]
status=0
for verb in $verbs; do
	if ! echo "$documented" | grep -q "^$verb\.3 "; then
		echo "$verb has no manual page"
		status=1
	fi
done
exit $status
