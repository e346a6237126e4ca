# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# For benchmarks that run themselves in the rig, once on each kernel.

# shellcheck source=scripts/lib/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../../scripts/lib/common.sh"
. "$LBR_ROOT/tools/testing/lib/programs.sh"

export SYSFS=/sys/kernel/lbr_stack
BENCHMARK=$(realpath "$0")

# build_workload NAME: into $SCRATCH, which becomes the current directory.
build_workload() {
	scratch_dir
	cd "$SCRATCH" || exit
	compile "$1" "$1.c" -fno-inline -foptimize-sibling-calls
}

# in_rig CPU KERNEL FUNCTION: the watchdog is off because it programs the PMU too.
in_rig() {
	"$LBR_ROOT/tools/testing/lbrvm/lbrvm" --cpu "$1" --kernel "$2" --smp 1 \
		--append nmi_watchdog=0 -- "$BENCHMARK" --in-guest "$3" </dev/null
}

# growth: read "NAME NUMBER" lines, two of each name, and set grown[NAME].
declare -A grown
growth() {
	local name number

	grown=()
	while read -r name number; do
		grown[$name]=$((number - ${grown[$name]:-0}))
	done
}

# start ARGUMENT...: run main, or in the guest the function that in_rig named.
start() {
	if [[ ${1-} == --in-guest ]]; then "$2"; else main "$@"; fi
}
