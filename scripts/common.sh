# shellcheck shell=sh disable=SC2034 # The variables are for the scripts that read this file.
# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# What the scripts share: where the tree is, installing Debian packages, and building.
set -eu

root=$(cd "$(dirname "$0")/.." && pwd -P)
build_dir=${BUILD_DIR:-$root/build}
jobs=$(nproc)

build_packages='gcc g++ libc6-dev make autoconf automake libtool pkg-config
	libibverbs-dev libnl-3-dev libnl-route-3-dev libjansson-dev libisal-dev'
test_packages="$build_packages check cmake ibverbs-utils jq libgf-complete-dev libjerasure-dev
	librdmacm-dev perftest ucx-utils"

die() {
	echo "${0##*/}: $*" >&2
	exit 1
}

as_root() {
	if [ "$(id -u)" -eq 0 ]; then
		"$@"
	elif command -v sudo >/dev/null; then
		sudo "$@"
	else
		die "there is no sudo here; as root, run: $*"
	fi
}

# Installs those of the named packages that are missing.
need() {
	if ! command -v dpkg-query >/dev/null; then
		echo "This is not Debian or Ubuntu; relying on your equivalents of: $*" >&2
		return
	fi
	missing=
	# shellcheck disable=SC2048 # Each argument is a list of words.
	for package in $*; do
		dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null |
			grep -qx installed || missing="$missing $package"
	done
	[ -n "$missing" ] || return 0

	echo "Installing:$missing"
	as_root sh -c "apt-get update -qq; DEBIAN_FRONTEND=noninteractive \
apt-get install -qq --no-install-recommends -o DPkg::Lock::Timeout=120$missing >/dev/null"
}

# configure DIRECTORY [OPTION...]: with no options, an earlier configuration is kept.
configure() (
	directory=$1
	shift
	if [ ! -x "$root/configure" ]; then
		echo "Configuring"
		chatter=$("$root/autogen.sh" 2>&1) || die "$chatter"
	fi
	mkdir -p "$directory"
	cd "$directory"
	if [ $# -gt 0 ] || [ ! -f Makefile ]; then
		"$root/configure" --quiet "$@"
	elif grep -q '^HAVE_.*_TRUE.*#' config.log; then
		# Something that tests need was absent, and may have been installed since.
		./config.status --quiet --recheck && ./config.status --quiet
	fi
)

# make_in DIRECTORY [ARGUMENT...]
make_in() {
	make --silent --no-print-directory --jobs="$jobs" --directory "$@"
}
