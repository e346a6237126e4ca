#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Runs check_PART for each PART, among the programs that the suite has built.
# Usage: show-lbr.guest.sh PART...

# shellcheck source=tools/testing/lib/services.sh
. "$(dirname "$0")/../lib/services.sh"

CASES=120
[[ ${LBR_TEST_LONG-} != 1 ]] || CASES=1000

# Arms a command as lbrtool run does, but does not trace it.
armed=(sh -c 'echo call-stack >/proc/self/lbr_mode && exec "$@"' sh)

# shape BUILD SHAPE STACK [SHOW-ARG...]
shape() {
	LD_BIND_NOW=${bind_now-1} start_blocked "${armed[@]}" "./$1" "$2"
	is "$1 build, $2: $3" "$(own_stack "$pid" --source lbr "${@:4}")" "$3"
	stop_started
}

check_shapes() {
	local build

	for build in default no-tables 32-bit 32-bit-no-tables retpoline; do
		shape $build plain '[] leaf middle plain main _start'
		shape $build sigaltstack \
			'[] leaf middle handler <signal> interrupted on_signal_stack main _start'
	done
	# On i386, lazy binding jumps to the function with a return instruction, which removes
	# a live frame from the hardware's ring.
	bind_now='' shape 32-bit plain '[] leaf middle plain main _start'
	for build in default no-tables; do
		# The recursion in this shape overruns the hardware's ring, so the kernel has
		# to supply the outer frames.
		shape $build array '[] with_array array main _start'
		shape $build vfork '[] in_vfork main _start'
		shape $build context '[] leaf middle coroutine' --source auto
	done
}

# Haswell's ring has 16 entries, and printing "ready" can already overrun it.
check_zero_length() {
	shape default zero-length '[] leaf middle zero_length main _start'
	shape no-tables zero-length '[] leaf middle zero_length main _start'
}

# jumps PROGRAM JUMPS [SHOW-ARG...]: compares each thread's stack with the true one, which the
# thread prints. Sets $right, $silent (wrong, with no flag) and $flagged to counts of stacks,
# and $disturbed to the number of records that had dead frames.
jumps() {
	cases=$(($2 ? CASES : CASES / 4))
	start "${armed[@]}" "./$1" "$cases" "$2" 1
	must wait_until 60 is_blocked "$pid"
	"$LBRTOOL" show --json --observe 0 --no-lines "${@:3}" "$pid" >"$TAP_TMP/shown"
	# A record without dead frames has three more entries than the thread prints: the two
	# calls that start the thread, and pause().
	disturbed=$(awk -v tasks="/proc/$pid/task/" 'NF > 1 {
		file = tasks $1 "/lbr_stack"
		while ((getline line <file) > 0)
			n += split(line, field, "\t") == 2 && field[1] == "entries:" && field[2] > NF + 2
		close(file)
	} END { print n + 0 }' "$log")
	stop_started
	# Compare the return addresses of the frames in the program's own file, apart from the
	# first, which is block().
	read -r right silent flagged < <(grep -o -E \
		'"(tid":[0-9]+|flags":\[[^]]*|file":"[^"]*|return_address":"[^"]*)' "$TAP_TMP/shown" |
		awk -F '"' -v program="$PWD/$1" '
			NR == FNR { split($0, word, " "); truth[word[1]] = $0; next }
			$2 == "tid" { tid = substr($3, 2); stack[tid] = tid; frames = 0 }
			$2 == "flags" { has_flag[tid] = NF > 3 }
			$2 == "file" { own = $4 == program }
			$2 == "return_address" && own && frames++ { stack[tid] = stack[tid] " " $4 }
			END {
				delete truth["ready"]
				for (tid in truth) {
					right += stack[tid] == truth[tid]
					silent += stack[tid] != truth[tid] && !has_flag[tid]
					flagged += has_flag[tid]
				}
				print right, silent, flagged
			}' "$log" -)
	diag "$*: of $cases stacks $right true, $silent wrong with no flag, $flagged flagged" \
		"the kernel's record had dead frames in $disturbed"
}

check_jumps() {
	local program

	for program in jumps-cfi jumps-no-tables jumps-stripped; do
		jumps $program 3
		is "$program: no record has dead frames, and no stack is wrong with no flag" \
			"$disturbed $silent" "0 0"
		check "$program: at least 99% true" test $((100 * right)) -ge $((99 * CASES))
		jumps $program 0
		is "$program: undisturbed stacks are true, with no flag" \
			"$right $flagged $disturbed" "$cases 0 0"
	done
}

source_of() {
	query '.threads[0].source' --no-lines "$1"
}

check_arming() {
	local cgroup=/sys/fs/cgroup/service

	start_blocked ./hangs named idle
	is "an unarmed process is unwound" "$(source_of "$pid")" unwind
	run "$LBRTOOL" show --source lbr "$pid"
	like "unless source lbr is asked for" "$status $err" "^1 .*lbrtool arm"
	must "$LBRTOOL" arm "$pid"
	is "so is one that hung before it was armed" "$(own_stack "$pid")" \
		'[] nest named main _start'
	is "status lists it" "$("$LBRTOOL" status --json | jq -c '[.source, .armed]')" \
		"[\"lbr\",[{\"pid\":$pid,\"comm\":\"idle\",\"mode\":\"call-stack\"}]]"

	# Stop and continue it. It wakes inside read(), and blocks again without making a
	# call.
	kill -STOP "$pid"
	must wait_until 30 grep -q 'State:.T' "/proc/$pid/status"
	kill -CONT "$pid"
	must wait_until 30 grep -q 'State:.S' "/proc/$pid/status"
	is "a record that began late is whole" "$(own_stack "$pid" --source lbr)" \
		'[] nest named main _start'
	must "$LBRTOOL" disarm "$pid"
	is "disarm" "$(<"/proc/$pid/lbr_mode")" off
	must "$LBRTOOL" disarm --default "$pid"
	is "disarm --default" "$(<"/proc/$pid/lbr_mode")" default

	# shellcheck disable=SC2016 # for the inner shell
	start_blocked "${armed[@]}" bash -c \
		'f() { if (($1)); then f $(($1 - 1)); else echo ready; kill -STOP $$; fi; }; f 60'
	must wait_until 30 grep -q 'State:.T' "/proc/$pid/status"
	is "a stack deeper than the kernel keeps is truncated" \
		"$(query '.threads[0].flags | tojson' --no-lines --source lbr "$pid")" '["truncated"]'
	is "joined, it is whole, and each frame has its source" \
		"$(query '.threads[0] | [.source, .flags, .frames[0, 1, -1].source] | tojson' \
			--no-lines "$pid")" '["lbr",[],"lbr","lbr","unwind"]'

	must "$LBRTOOL" arm --all --mode branches
	is "arm --all" "$(</sys/kernel/lbr_stack/mode)" branches
	start_blocked ./hangs named idle
	is "a history comes with the unwound stack" \
		"$(query '.threads[0] | "\(.source) \(.branches | length > 0)"' "$pid")" 'unwind true'
	must "$LBRTOOL" disarm --all
	is "disarm --all" "$(</sys/kernel/lbr_stack/mode)" off

	[[ -e /sys/fs/cgroup/cgroup.procs ]] || must mount -t cgroup2 none /sys/fs/cgroup
	# Enable a controller for the child cgroups, as an init system does.
	must sh -c 'echo +memory >/sys/fs/cgroup/cgroup.subtree_control'
	must mkdir $cgroup
	must "$LBRTOOL" arm --cgroup service
	start_blocked sh -c "echo 0 >$cgroup/cgroup.procs && exec ./no-tables plain"
	is "arm --cgroup covers a task that joins" "$(own_stack "$pid")" \
		'[] leaf middle plain main _start'
	must "$LBRTOOL" disarm --cgroup $cgroup
	is "disarm --cgroup" "$(source_of "$pid")" unwind

	start_blocked "$LBRTOOL" run -- ./no-tables plain
	is "run" "$(own_stack "$pid")" '[] leaf middle plain main _start'
	strace -f -e trace=%file -o "$TAP_TMP/calls" "$LBRTOOL" show --source lbr "$pid" >/dev/null 2>&1
	like "source lbr reads the record" "$(<"$TAP_TMP/calls")" '"lbr_stack"'
	unlike "but not maps or cmdline" "$(<"$TAP_TMP/calls")" 'maps|cmdline'
	is "show --all has it, and no kernel thread" \
		"$(query "[.threads[].pid | select(. == $pid or . == 2)] | tojson" --no-lines --all)" \
		"[$pid]"

	start_blocked ./default array
	is "BPF gives the unwinder the register that it lacks" "$(own_stack "$pid" --source unwind)" \
		'[] with_array array main _start'
	stop_started
}

has_run_since() {
	[[ $(grep ctxt "/proc/$pid/status") != "$1" ]] && is_blocked "$pid"
}

# gdb is too slow in the guest, so dump each process's core for gdb on the host.
check_debian() {
	local program

	ulimit -c unlimited
	for program in $LBR_TEST_SERVICES; do
		echo "$PWD/$program.core" >/proc/sys/kernel/core_pattern
		"start_$program" "${armed[@]}"
		must wait_until 60 is_blocked "$pid"
		must wait_until 60 all_from_lbr "$pid"
		lbrtool_addresses "$pid" --source lbr | sort >"$program.frames"
		like "$program: the call that it waits in" \
			"$(query '.threads[0].frames[0].function' --no-lines "$pid")" \
			'^(epoll_wait|clock_nanosleep|read)$'
		readlink "/proc/$pid/exe" >"$program.path"
		# redis wakes once a second. Catch it at the start of a sleep.
		[[ $program != redis ]] ||
			must wait_until 60 has_run_since "$(grep ctxt "/proc/$pid/status")"
		kill -TRAP "$pid"
		wait "$pid" 2>/dev/null
		started=()
	done
}

all_from_lbr() {
	[[ $(query '[.threads[] | .source, .flags[]] | unique[]' --no-lines "$1") == lbr ]]
}

check_stuck() {
	start "${armed[@]}" ./hold-mmap-lock
	run timeout 60 "$LBRTOOL" show --no-lines --observe 0 "$pid"
	like "with mmap_lock held, the LBR still answers" "$status $(tr -s ' \n' ' ' <<<"$out")" \
		'^0 .*timed out reading its memory.* from lbr #0 read .* #1 block .* #2 main'
	run timeout 60 "$LBRTOOL" show --source unwind --observe 0 "$pid"
	like "and unwinding costs a timeout" "$status $(tr -s ' \n' ' ' <<<"$out")" \
		'^0 .*waits in read on fd 3 .*timed out reading its memory.*truncated'
	stop_started
}

for part; do
	"check_$part"
done
