# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the suite and the benchmark of real programs share.

# shellcheck source=tools/testing/lib/programs.sh
. "$LBR_ROOT/tools/testing/lib/programs.sh"

# shellcheck disable=SC2034 # for the callers
WORKLOAD=$LBR_ROOT/tools/testing/stacks/workload

# initdb refuses root, and is slow under emulation.
make_database() (
	local bin=(/usr/lib/postgresql/*/bin) as=() place

	place=$(mktemp -d)
	if ((EUID == 0)); then
		chown nobody "$place"
		as=(setpriv --reuid nobody --regid nogroup --clear-groups)
	fi
	env -C "$place" "${as[@]}" "${bin[-1]}/initdb" --no-sync --no-locale -A trust -U postgres \
		--wal-segsize=1 database >/dev/null &&
		tar -c -f database.tar -C "$place" database
	rm -rf "$place"
	[[ -s database.tar ]]
)

# prepare_workloads: put what they need in the current directory. The flags are a
# distribution's, with tail calls and lazy binding. leaps has its unwind table only
# in a section that is not loaded.
prepare_workloads() {
	g++ -O2 -g -Wall -Wextra -Werror -pthread -o throws "$PROGRAMS/throws.cc" &&
		compile leaps leaps.c -g "${NO_UNWIND_TABLES[@]}" &&
		GOCACHE=$LBR_CACHE/go CGO_ENABLED=0 go build -o goroutines "$PROGRAMS/goroutines.go" &&
		make_database
}
