#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Checks lbrtool run, freeze and thaw on the programs in the current directory.

# shellcheck source=tools/testing/history/common.sh
. "$(dirname "$0")/common.sh"
# shellcheck source=tools/testing/lib/hybrid.sh
. "$HERE/../lib/hybrid.sh"

# Branches by which the record may overshoot --stop-after, on the CPU model.
SKID=4
ulimit -c 0

for mode in branches bts; do
	run "$LBRTOOL" run --mode $mode -- ./smash
	is "$mode: a crash keeps its status, and stdout stays clean" "$status '$out'" "139 ''"
	like "$mode: its history is printed, with core dumps off" "${err//$'\n'/ }" \
		'copy_name\+0x[0-9a-f]+ returned to 0x0.* copy_name.* parse_header.* serve.* main'
done
run "$LBRTOOL" run -- ./smash
like "call-stack: the open calls are printed" "$status ${err//$'\n'/ }" \
	'^139 .*died of SIGSEGV at address 0x0.* parse_header.* serve.* main'
run "$LBRTOOL" run -- ./mishaps thread
like "a crash in another thread" "$status ${err//$'\n'/ }" \
	'^139 .*at address 0x10, in store_badly.* worker'
run "$LBRTOOL" run --no-crash-report -- ./smash
is "--no-crash-report prints nothing" "$status '$err'" "139 ''"
run "$LBRTOOL" run --ring-size 10 -- ./smash
like "--ring-size sets the length" "$err" 'the last 10 of [0-9]+ branches, frozen'
run "$LBRTOOL" run --ring-size 1048577 -- ./calls
like "a ring past the limit is refused" "$status '$out' $err" "^1 '' lbrtool: .*ring size"

# unchanged WHAT COMMAND...: COMMAND must behave the same under lbrtool run as on its own.
unchanged() {
	local alone

	run "${@:2}"
	alone="$status '$out' '$err'"
	run "$LBRTOOL" run -- "${@:2}"
	is "$1" "$status '$out' '$err'" "$alone"
}
unchanged "an exit status is passed on" sh -c 'exit 42'
unchanged "so is death by a signal that is no crash" sh -c 'kill -TERM $$'
unchanged "a fault that the command handles is its own business" ./mishaps survive
unchanged "an ignored signal interrupts no system call" ./mishaps sigchld
unchanged "the command has no extra child" ./mishaps children
unchanged "nor descriptor" ls /proc/self/fd
unchanged "nor another signal mask" grep -E '^Sig(Blk|Ign|Pnd)' /proc/self/status

has() {
	grep -q -E "$1" "/proc/$pid/$2"
}
seen() {
	sed -n 's/^branches:\t//p' "/proc/$pid/lbr_stack"
}
has_run_since() {
	[[ $(cut -d ' ' -f 14 "/proc/$pid/stat") -gt $(($1 + 2)) ]]
}
runs_on() {
	wait_until 60 has_run_since "$(cut -d ' ' -f 14 "/proc/$pid/stat")"
}
moved_from() {
	[[ $(seen) -gt $1 ]]
}

"$LBRTOOL" run --mode bts -- ./ticker &
pid=$!
check "the command keeps the pid" wait_until 60 has '^ticker$' comm
kill -STOP $pid
check "SIGSTOP stops it" wait_until 60 has '^State:.*stop' status
kill -CONT $pid
check "SIGCONT resumes it" runs_on
check "freeze" "$LBRTOOL" freeze $pid
must runs_on
before=$(seen)
must runs_on
is "a frozen record stays as it is while the task runs" "$(seen)" "$before"
like "show prints its branches" "$("$LBRTOOL" show $pid | tr '\n' ' ')" 'frozen.* tick x[0-9]+'
check "thaw" "$LBRTOOL" thaw $pid
check "a thawed record goes on" wait_until 60 eval "! has frozen lbr_stack && moved_from $before"
kill $pid
wait $pid
is "SIGTERM ends it" $? 143
run "$LBRTOOL" freeze $$
like "freezing an unarmed process says how to arm it" "$status $err" '^1 .*not armed.*lbrtool arm'
run "$LBRTOOL" thaw $pid
like "thawing a process that is gone" "$status $err" '^1 .*no such process'

for count in 1000 12345 1000000; do
	run "$LBRTOOL" run --mode bts --stop-after branches=$count -- ./ticker
	counted=$(sed -n 's/.*(\([0-9]*\) counted.*/\1/p' <<<"$err")
	recorded=$(sed -n 's/.* \([0-9]*\) branches, frozen$/\1/p' <<<"$err")
	diag "asked $count, counted $counted, recorded $recorded"
	check "--stop-after branches=$count freezes within $SKID branches, and the count stops" \
		test $status = 0 -a "${recorded:-0}" -ge $count -a "${recorded:-0}" -le $((count + SKID)) \
		-a "${counted:-0}" -ge $count -a "${counted:-0}" -le $((count + SKID))
done
run "$LBRTOOL" run --stop-after instructions=3000000 -- ./mishaps spin-in-thread
like "--stop-after catches a spin in a thread" "$status ${err//$'\n'/ }" \
	'^0 Thread [0-9]+ was stopped after 3000000 instructions.*loop x[0-9]+:.* spin .* opaque x[0-9]+'
run "$LBRTOOL" run --stop-after branches=1000 --then continue -- sh -c './calls; exit 7'
like "--then continue lets the command finish" "$status $out $err" '^7 done Thread .* stopped after'
run "$LBRTOOL" run --stop-after branches=1000000000 -- sh -c 'exit 5'
like "a command that ends first keeps its status" "$status $err" '^5 .*ended before'
run "$LBRTOOL" run --stop-after branches=1000000000 -- ./smash
like "and its crash" "$status $err" '^139 .*copy_name'
# Both kinds are the model's one PMU, so each branch counts twice.
for event in branches rc4; do
	run with_core_types 4 4 "$LBRTOOL" run --stop-after $event=1000 -- ./ticker
	like "hybrid: --stop-after $event counts on each kind of core" "$status $err" \
		"^0 .*after 1000 $event on one kind of core \\(20[0-9][0-9] counted"
done
# PMU 1 counts only software events.
run with_core_types 4 1 "$LBRTOOL" run --stop-after branches=1000 -- ./ticker
like "hybrid: a kind of core that cannot count is an error" "$status $err" '^1 .*cannot count branches'

nobody=(setpriv --reuid=65534 --regid=65534 --clear-groups)
must cp "$LBRTOOL" smash ticker /usr/bin/id /dev/shm
must chmod u+s /dev/shm/id
cd /dev/shm || exit 1
run "${nobody[@]}" ./lbrtool run --mode branches -- ./smash
like "an ordinary user gets the crash report" "$status $err" '^139 .*copy_name'
run "${nobody[@]}" ./lbrtool run --stop-after branches=1000 -- ./ticker
like "and --stop-after" "$status $err" '^0 .*stopped after 1000 branches'
is "a setuid command keeps its privileges" "$("${nobody[@]}" ./lbrtool run -- ./id -u)" 0
