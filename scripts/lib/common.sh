# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Where things are, and how a script reports, logs and locks.

LBR_ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
LBR_CACHE=$(realpath -m "${LBR_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/lbr-stack}")
LBR_JOBS=${LBR_JOBS:-$(nproc)}
export LBR_ROOT LBR_CACHE
# The kernel without our patches that suites boot. Debian's needs no build.
# shellcheck disable=SC2034 # for the suites
STOCK_KERNEL=${LBR_TEST_STOCK:-debian}

# Debian keeps bpftool there, outside an ordinary user's PATH.
[[ :$PATH: == *:/usr/sbin:* ]] || PATH=$PATH:/usr/sbin

say() {
	printf '%s: %s\n' "${0##*/}" "$*" >&2
}

die() {
	say "$@"
	exit 1
}

bad_usage() {
	say "$@"
	exit 2
}

# digest: a short hash of standard input.
digest() {
	sha256sum | cut -c1-32
}

# stamp_is FILE VALUE
stamp_is() {
	[[ -f $1 && $(<"$1") == "$2" ]]
}

# step LOG WHAT COMMAND...: say WHAT, and run COMMAND with its output in the
# cache's logs/LOG.log. On failure, show the end of that log and exit.
step() {
	local log=$LBR_CACHE/logs/$1.log what=$2 start=$SECONDS
	shift 2

	mkdir -p "${log%/*}"
	say "$what"
	if ! "$@" >"$log" 2>&1 </dev/null; then
		tail -n 40 "$log" >&2
		die "failed: $what; the whole log is $log"
	fi
	((SECONDS - start < 20)) || say "done in $((SECONDS - start)) s: $what"
}

# lock NAME: hold a lock of the cache until this shell or subshell ends.
lock() {
	local fd

	mkdir -p "$LBR_CACHE/locks" || die "cannot write to $LBR_CACHE; set LBR_CACHE"
	exec {fd}>"$LBR_CACHE/locks/$1"
	flock -w 3 "$fd" && return
	say "waiting for another run that holds the lock on $1"
	flock "$fd"
}

# publish FILE DESTINATION: a reader sees the old file or the new, never a part.
publish() {
	mkdir -p "${2%/*}"
	cp "$1" "$2.new.$$"
	mv -f "$2.new.$$" "$2"
}

# scratch_dir: make $SCRATCH, which goes when this shell or subshell ends.
scratch_dir() {
	SCRATCH=$(mktemp -d -t lbr-stack.XXXXXX)
	trap 'rm -rf "$SCRATCH"' EXIT
}
