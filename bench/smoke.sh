#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# Every row of the benchmark runs and verifies its payloads, and bad workloads are refused.
set -eu
bench=${top_builddir:?}/bench/ibv_exp_bench
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export IBV_SOFT_FABRIC="bench-$$"

refuses() {
	message=$1
	shift
	status=0
	"$bench" "$@" 2>"$scratch/error" || status=$?
	[ "$status" -eq 2 ]
	grep -F "$message" "$scratch/error"
}
refuses 'no such key' colour=red
refuses 'no such section or row' send-nothing
refuses 'expected rate|latency' mode=fast
refuses 'expected a number' size=2G
refuses 'UD carries only sends' transport=ud op=read

"$bench" --smoke --output "$scratch/results"
"$bench" --list | awk '/^soft-roce/ { exit } /^ / { print $1 }' | while read -r row; do
	grep -q "^| $row " "$scratch/results.md"
	grep -qF "\"name\": \"$row\"" "$scratch/results.json"
done
[ "$(grep -c '<polyline' "$scratch/results.svg")" -ge 1 ]
# Only another program may be missing. The software device skips nothing.
[ "$(grep -A 2 '"role": "ours"' "$scratch/results.json" | grep -c '"verdict": "skipped"')" -eq 0 ]
