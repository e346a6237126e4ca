# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Part of the guest half. It checks, register by register, what perf cannot show. The steps
# are those of programs/msr-probe.c.

: "${cpu:?}" "${depth:?}"
DEBUGCTL=0x1d9 SELECT=0x1c8 TOS=0x1c9 ARCH_CTL=0x14ce ARCH_DEPTH=0x14cf
KERNEL_ADDRESS='0xffffffff8[0-9a-f]{7}'

probe() {
	local steps

	read -r -d '' -a steps <<<"$*"
	./msr-probe "${steps[@]}" 2>&1
}

# finds WHAT WANTED STEP...: msr-probe must print WANTED for those steps.
finds() {
	like "$cpu: $1" "$(probe "${@:3}")" "^$2\$"
}

# zeroed FIRST COUNT: the steps that clear those registers.
zeroed() {
	local i

	for ((i = 0; i < $2; i++)); do
		printf '%d=0 ' $(($1 + i))
	done
}

# Sets three lists of steps for this CPU. $stack starts an empty user call stack, $far starts
# a record of far branches into user mode, and $stop ends either. $enable is the register that
# has the enable bit.
lbr_steps() {
	if [[ $cpu == sapphirerapids* ]]; then
		stack="$ARCH_DEPTH=32 $ARCH_CTL=0x38000d"
		far="$ARCH_DEPTH=32 $ARCH_CTL=0x400005"
		enable=$ARCH_CTL
	else
		stack="$(zeroed 0x680 "$depth") $TOS=0 $SELECT=0x3c5 $DEBUGCTL=1"
		far="$TOS=0 $SELECT=0xfd $DEBUGCTL=1"
		enable=$DEBUGCTL
	fi
	stop="$enable=0"
}

check_legacy_lbr() {
	local last

	printf -v last %#x $((depth - 1))
	lbr_steps
	finds "a call raises TOS and fills that slot only" "0x2 0 call_from call_to 0" \
		"$stack call call $stop $TOS 0x680 0x682 0x6c2 0x683"
	finds "a return clears the slot and lowers TOS" "0x1 call_from 0 0" \
		"$stack call call ret $stop $TOS 0x681 0x682 0x6c2"
	finds "a call wraps TOS" "0 call_from" "$stack $TOS=$last call $stop $TOS 0x680"
	finds "a return from an empty ring wraps TOS" "$last" "$stack ret $stop $TOS"
	finds "a zero-length call pushes" 0x1 "$stack zero-call $stop $TOS"
	finds "idle keeps the ring" "0x1 call_from" "$stack call nap $stop $TOS 0x681"
	finds "#DB stops recording and keeps the ring" "0 0x1 call_from" \
		"$stack call step call $enable $TOS 0x681"
	finds "reserved bits and bad addresses fault" "GP GP GP GP GP" \
		"$SELECT=0x400 $DEBUGCTL=0x10000 $TOS=$depth 0x680=0x800000000000 0x6c0=0x800000000000"
}

check_skylake_lbr() {
	check_legacy_lbr
	finds "a return to user mode has a kernel FROM" "$KERNEL_ADDRESS" "$far $stop 0x681"
	finds "the frozen bit stops recording until it is cleared" 0x1 \
		"$stack 0x391=$((1 << 58)) call call 0x390=$((1 << 58)) call $stop $TOS"
}

check_haswell_lbr() {
	check_legacy_lbr
	finds "a kernel FROM has zeros for its flags" "0x1${KERNEL_ADDRESS#0xf}" "$far $stop 0x681"
	finds "FROM is written with the sign in its flags" "GP 0x7fffffff81000000" \
		0x680=0x1fffffff81000000 0x680=0x7fffffff81000000 0x680
	finds "there is no INFO and no 17th entry" "GP GP" 0xdc0 0x690
}

check_sapphirerapids_lbr() {
	lbr_steps
	finds "entry 0 is the newest, and has its kind" "call_from call_to 0x400000000000000 0" \
		"$stack zero-call call $stop 0x1500 0x1600 0x1200 0x1502"
	finds "a return shifts the entries back" "call_from 0" \
		"$stack call zero-call ret $stop 0x1500 0x1501"
	finds "a write of the depth clears them" 0 "$stack call $stop $ARCH_DEPTH=32 0x1500"
	finds "a smaller depth hides the rest" "0 GP" "$ARCH_DEPTH=8 0x1507 0x1508 $ARCH_DEPTH=32"
	finds "#DB stops recording and keeps the entries" "0x38000c call_from 0" \
		"$stack call step call $enable $stop 0x1500 0x1501"
	finds "a return to user mode hides FROM" 0xffffffffffffffff "$far $stop 0x1500"
	finds "the old enable bit reads as zero" 0 "$DEBUGCTL=1 $DEBUGCTL"
	finds "old registers, reserved bits and bad depths fault" "GP GP GP GP GP" \
		"$TOS $SELECT 0x680 $ARCH_CTL=0x10 $ARCH_DEPTH=24"
}

check_zen4_lbr() {
	local select=0xc000010e on=0xc000010f=0x40 off=0xc000010f=0

	finds "entry 0 is the newest, and is marked valid" "call_from 0x8000[0-9a-f]{12}" \
		"$select=0x1f5 $on zero-call call $off 0xc0010300 0xc0010301"
	finds "a return to user mode has a kernel FROM" "0x7${KERNEL_ADDRESS#0xf}" \
		"$select=0xfd $on $off 0xc0010300"
	finds "there is no call-stack bit" GP "$select=0x200"
}

check_bts_registers() {
	local ring=0x2c0 full=0x3c0

	finds "BTS wraps, and logs the way into the kernel" "[0-7] user>kernel" \
		"debug-store $DEBUGCTL=$ring call call call call call $DEBUGCTL=0 0x600=0 records newest"
	finds "with BTINT it stops when full, and logs the way out" "8 kernel>user" \
		"debug-store $DEBUGCTL=$full call call call call call $DEBUGCTL=0 0x600=0 records first"
}

check_counter_registers() {
	local counter=0x4c1 online=/sys/devices/system/cpu/cpu1/online before after

	[[ $cpu != zen4 ]] || counter=0xc0010201
	echo 2 >/sys/bus/event_source/devices/cpu/rdpmc
	finds "RDPMC reads a counter" 0x123456789abc "$counter=0x123456789abc rdpmc"

	before=$(lbrvm-counters)
	probe "$counter $counter $counter $counter=0x77 0x10" >/dev/null
	after=$(lbrvm-counters)
	is "$cpu: lbrvm-counters counts the PMU's MSRs and no others" \
		"$(paste <(echo "$before") <(echo "$after") | awk '{ print $1, $4 - $2 }')" \
		$'msr_reads 3\nmsr_writes 1\nxsaves 0'

	[[ $cpu != zen4 ]] || return 0
	finds "a narrow write extends the sign" 0xffff80000000 "0xc1=0x180000000 $counter"
	finds "a write past 48 bits, or to the status, faults" "GP GP" \
		"$counter=0x1000000000000 0x38e=0"
	probe "$counter=0x77 $DEBUGCTL=0x40" >/dev/null
	echo 0 >"$online" && echo 1 >"$online"
	# The driver sets bit 14 (freeze in system management mode) when a CPU comes online.
	finds "INIT stops tracing and keeps the counters" "(0|0x4000) 0x77" "$DEBUGCTL $counter"
}

# For the options empty-ret=stay,zero-call=skip,wipe=1. The model wipes the registers whenever
# the CPU idles, and the probe's CPU idles only in the step "nap".
check_legacy_options() {
	lbr_steps
	finds "a return from an empty ring leaves TOS" 0 "$stack call ret ret ret $stop $TOS"
	finds "a zero-length call is skipped" 0x1 "$stack call zero-call $stop $TOS"
	finds "idle wipes FROM, TO, INFO and TOS, but not the enable bit" "0 0 0 0 0x1" \
		"$stack call 0xdc1=5 nap 0x681 0x6c1 0xdc1 $TOS $enable $stop"
}

check_arch_options() {
	lbr_steps
	finds "idle wipes the entries, but not the control" "0 0x38000d" \
		"$stack call nap 0x1500 $enable $stop"
}
