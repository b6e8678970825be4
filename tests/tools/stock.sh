# shellcheck shell=sh
# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# Every test compiles against, loads and runs the rdma-core that configure found, wherever it is.
for flag in $STOCK_CFLAGS $STOCK_LIBS; do
	directory=${flag#-?}
	case $flag in
	-I*)
		export C_INCLUDE_PATH="$directory${C_INCLUDE_PATH:+:$C_INCLUDE_PATH}"
		;;
	-L*)
		export LD_LIBRARY_PATH="$directory${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
		export LIBRARY_PATH="$directory${LIBRARY_PATH:+:$LIBRARY_PATH}"
		export PKG_CONFIG_PATH="$directory/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}"
		# Its programs use private symbols, so another release's would not load.
		PATH=$directory/../bin:$PATH
		;;
	esac
done
