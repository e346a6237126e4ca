#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lbrtool record --source bpf with the branch hardware. On the stock kernel it takes a
# snapshot of the LBR, and on the patched one it calls our kfunc.

# shellcheck source=tools/testing/record/record-bpf.sh
. "$(dirname "$0")/record-bpf.sh"

check_bare_deep() {
	check_deep bare_deep "frame sizes in the code complete a record that overflowed"
}

# settings SCENE
settings() {
	tr '\t\n' '  ' <"$1.out"
}

play "$STOCK_KERNEL" skylake two_waits bare_twins bare_deep hybrid
check_two_waits bpf
check_twins bare_twins "the snapshot gives stacks that have no unwind tables"
check_bare_deep
is "$on: a hybrid CPU gets an LBR event for each kind of core" "$(tail -n 1 hybrid.out)" \
	$(($(head -n 1 hybrid.out) + 1))

play patched skylake two_waits bare_twins deep bare_deep attach arming all cgroup \
	capabilities
check_two_waits lbr
check_twins bare_twins "the kfunc gives stacks that have no unwind tables"
check_summed bare_twins
check_deep capabilities "CAP_BPF and CAP_PERFMON are enough"
check_deep deep "unwinding completes a record that overflowed"
check_bare_deep
like "$on: unwinding completes a record that began late" "$(paths attach)" \
	' _start;.*;main;nap_for_ever;nap;'
is "$on: -p arms what has no mode, and undoes just that" "$(settings arming)" \
	"during call-stack branches call-stack after off branches off "
is "$on: -a arms the system for a while" "$(settings all)" "during call-stack after off "
is "$on: --cgroup arms the cgroup for a while" "$(settings cgroup)" \
	"during call-stack after off "
