# shellcheck shell=sh
# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# Shared by the shell tests: a scratch directory, named cases, and a count at the end.
: "${top_srcdir:?run this through make check}" "${top_builddir:?}"

# A caller's settings must not reach the cases.
for name in $(env | sed -n 's/^\(IBV_\(EXP\|SOFT\)_[A-Z0-9_]*\)=.*/\1/p'); do
	unset "$name"
done

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'exit 99' HUP INT TERM
cd "$scratch" || exit 99
passed=0
failed=0

# Runs a function in a subshell, where the first command that fails ends it.
check() {
	(
		set -ex
		"$@"
	) >"$scratch/case.log" 2>&1
	# shellcheck disable=SC2181 # Testing the subshell directly would turn off its set -e.
	if [ $? -eq 0 ]; then
		passed=$((passed + 1))
		echo "ok: $*"
	else
		failed=$((failed + 1))
		echo "FAILED: $*"
		sed 's/^/    /' "$scratch/case.log"
	fi
}

# exits STATUS COMMAND...: expects that status, and leaves the output in ./out and ./err.
exits() {
	wanted=$1
	shift
	status=0
	(
		set +x
		"$@" >out 2>err
	) || status=$?
	cat err
	[ "$status" -eq "$wanted" ]
}

have() {
	command -v "$1" >/dev/null || {
		echo "skipped: $1 is not installed"
		return 1
	}
}

# Installs under $stage, with the library in $library_dir, and lets pkg-config find it there.
install_to_stage() {
	stage=$scratch/stage
	MAKEFLAGS='' $MAKE -s -C "$top_builddir" install DESTDIR="$stage" >install.log 2>&1 || {
		cat install.log
		exit 99
	}
	library_dir=$(dirname "$(find "$stage" -name libibverbs-exp.so.1)")
	sed -i "s|^\\([a-z_]*=\\)/|\\1$stage/|" "$library_dir/pkgconfig/libibverbs-exp.pc"
	export PKG_CONFIG_PATH="$library_dir/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}"
}

# Runs a command as if the loader knew $library_dir.
as_installed() {
	LD_LIBRARY_PATH=$library_dir${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} "$@"
}

# A tool has --version, and a --help that fits a terminal and agrees with its manual page.
follows_the_conventions() {
	"$1" --version | grep "^${1##*/} (libibverbs-exp) [0-9]"
	"$1" --help >help
	[ "$(wc -L <help)" -le 80 ]
	sed -n 's/^  -., \(--[a-z-]*\).*/\1/p' help >in_help
	sed -n 's/\\-/-/g; s/^\.BR -. ", " \(--[a-z-]*\).*/\1/p' "$top_srcdir/tools/${1##*/}.1" |
		diff in_help -
	grep -x -e --help in_help
	if "$1" --help >/dev/full; then false; fi
}

finish() {
	echo "$passed passed, $failed failed"
	[ "$failed" -eq 0 ]
}
