#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lbrtool record --source bpf on kernels without our patches.

# shellcheck source=tools/testing/record/record-bpf.sh
. "$(dirname "$0")/record-bpf.sh"

# refused SCENE WHAT REGEX
refused() {
	like "$on: $2" "$(paste -s "refuse_$1.err")" "$3.*status 1\$"
}

play "$STOCK_KERNEL" none two_waits twins crowd bare_twins state short_lived past_end min_time \
	min_time_past_end attach all cgroup namespace overflow registers colliding \
	refuse_{no_privilege,capabilities,paranoid,switched_off,no_lbr,no_btf}
check_two_waits bpf
check_twins twins "stacks with the same ip and sp are told apart"
check_summed twins

is "$on: without a free sum, no block is lost" "$(sum crowd count ';crowd;(fork_in_road;){5}')" 128
like "$on: a full map is counted" "$(<crowd.err)" '[0-9]+ blocks .* the map of sums was full'
is "$on: without unwind tables, a stack ends where it is certain, and says so" \
	"$(sum bare_twins count 'truncated[^ ]* nap;nanosleep;clock_nanosleep$')" 200

like "$on: --state D has the wait in vfork" "$(paths state)" \
	'^uninterruptible .* _start;.*;main;wait_for_vfork;_*vfork$'
unlike "$on: --state D has nothing else" "$(paths state)" '^(sleeping|runqueue)'

check_deep short_lived "children that exec and exit have their mappings" 3
check_twins short_lived "so has the program that their parent becomes"

check_deep colliding "no thread is dropped because its id collides with others" 12

stuck='^sleeping 1 [0-9]{9,} .* _*clone3?;start_thread;stuck;_*(libc_)?pause$'
like "$on: a thread still blocked at the end counts" "$(paths past_end)" "$stuck"
like "$on: it does with --min-time too" "$(paths min_time_past_end)" "$stuck"
like "$on: --min-time keeps a long block" "$(paths min_time)" ' _start;.*;main;long_wait;nap;'
check_kernel_frames min_time long_wait
check_kernel_frames twins left
is "$on: a long block is one slice of the timeline" \
	"$("$LBRTOOL" report -f trace --state S --grep '^long_wait$' two_waits.data 2>/dev/null |
		jq '[.traceEvents[] | select(.ph == "X" and .dur > 50000)] | length')" 3
all_like "$on: --min-time keeps no short one" \
	"$(paths min_time_past_end | awk '{ print ($3 / $2 >= 500e6 ? "long" : "short"), $0 }')" '^long '

like "$on: -p has the thread that was blocked all along" "$(paths attach)" "$stuck"
like "$on: -p has whole stacks" "$(paths attach)" ' _start;.*;main;nap_for_ever;nap;'
unlike "$on: -p has no other process" "$(paths attach)" descend
check_deep all "-a has a process that began later"
unlike "$on: -a leaves lbrtool out" "$("$LBRTOOL" report -f folded all.data 2>&1)" '^lbrtool;'
check_deep cgroup "--cgroup has a process in a cgroup below"
unlike "$on: --cgroup has no process outside" "$(paths cgroup)" long_wait
check_deep namespace "it works in a PID namespace"

lost=$(sed -n 's/.*warning: \([0-9]*\) stacks lost.*/\1/p' overflow.err)
check "$on: lost stacks are counted" test "${lost:-0}" -gt 0
is "$on: they are all that is missing" "$(sum overflow count ';heavy;nap_below;nap;')" \
	$((400 - lost))
is "$on: their blocks still count" "$(sum overflow count 'truncated')" "$lost"

shown=$(jq -r '.threads[0] | [(.flags | join(",")), (.frames[].function)] | join(" ")' registers.out)
like "$on: show gets bp from BPF" "$shown" '^ .*pause pause_below sized main .*_start$'
like "$on: with LBRTOOL_NO_BPF it stops instead" "$shown" '^truncated .*pause pause_below$'

refused no_privilege "it names the missing privilege" 'CAP_BPF and CAP_PERFMON.*sudo'
refused capabilities "it names the capability that libbpf needs" 'CAP_SYS_ADMIN.*sudo'
refused paranoid "it names Debian's stricter setting" 'perf_event_paranoid is 3.*sudo'
refused no_btf "it names the missing BTF" 'no BTF.*CONFIG_DEBUG_INFO_BTF=y'
refused switched_off "LBRTOOL_NO_BPF is honoured" 'LBRTOOL_NO_BPF'
refused no_lbr "--stacks lbr needs the hardware" 'needs a CPU that records call stacks'

SMP=2 play debian none two_waits twins min_time
check_two_waits bpf
check_twins twins "stacks with the same ip and sp are told apart"
like "$on: --min-time keeps a long block" "$(paths min_time)" ' _start;.*;main;long_wait;nap;'
check_kernel_frames twins left
