# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# For benchmarks that run themselves in the rig, once on each kernel.

# shellcheck source=scripts/lib/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../../scripts/lib/common.sh"
. "$LBR_ROOT/tools/testing/lib/programs.sh"

export SYSFS=/sys/kernel/lbr_stack
BENCHMARK=$(realpath "$0")

# build_workload NAME: compiles it into $SCRATCH, which becomes the current directory.
build_workload() {
	scratch_dir
	cd "$SCRATCH" || exit
	compile "$1" "$1.c" -fno-inline -foptimize-sibling-calls
}

# in_rig CPU KERNEL FUNCTION: runs a function of the benchmark in the guest. The NMI watchdog
# is off there, because its own use of the PMU would be counted.
in_rig() {
	"$LBR_ROOT/tools/testing/lbrvm/lbrvm" --cpu "$1" --kernel "$2" --smp 1 \
		--append nmi_watchdog=0 -- "$BENCHMARK" --in-guest "$3" </dev/null
}

# growth: reads "NAME NUMBER" lines, two for each name, and sets grown[NAME] to the second
# number minus the first.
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
