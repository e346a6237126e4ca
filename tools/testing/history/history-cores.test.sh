#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lbrtool report on the core dumps of the patched kernel.

# shellcheck source=tools/testing/history/common.sh
. "$(dirname "$0")/common.sh"

set_up
must "$LBRVM" --smp 1 -- "$GUEST" </dev/null

for mode in call-stack branches bts; do
	run gdb -nx -batch -iex 'set debuginfod enabled off' -ex backtrace smash $mode.core
	like "$mode: gdb opens the core" "$out" '^#0 +0x0+ in \?\?'
	unlike "$mode: gdb's backtrace is useless" "$out" '^#.*(copy_name|parse_header|serve|main)'
	for reader in readelf eu-readelf; do
		run $reader --notes $mode.core
		like "$mode: $reader lists the note" "$status '$err' ${out//$'\n'/ }" \
			"^0 '' .*PRSTATUS.* LBR_STACK "
	done
done

for core in branches bts branches-32 bts-32; do
	like "$core: the report names the function that jumped" "$("$LBRTOOL" report $core.core)" \
		'died of SIGSEGV at address 0x0: copy_name\+0x[0-9a-f]+ returned to 0x0'
	like "$core: and the calls that led there" "$(open_calls $core.core)" \
		'^0x0 copy_name parse_header serve main( |$)'
done
for core in call-stack call-stack-32; do
	like "$core: the report has the calls still open" "$(open_calls $core.core)" \
		'^0x0 parse_header serve main .*_start$'
	like "$core: and says that the stack did not confirm them" \
		"$(query $core.core '.threads[0].flags[]')" '^unverified$'
done
for mode in call-stack branches bts; do
	like "$mode: a call of a null pointer" "$(open_calls $mode-null.core)" '^0x0 call_null main'
done
is "JSON has the signal, the address and the branch" \
	"$(query bts.core '.crash | [.signal_name, .address, .wild_branch.kind,
		.wild_branch.from.function] | join(" ")')" 'SIGSEGV 0x0 return copy_name'
is "the record is frozen" "$(query bts.core '.threads[0].flags | index("frozen") != null')" true
like "the call tree folds the loop" "$("$LBRTOOL" report branches.core)" '^ +3 +check_field x3$'
like "folded" "$("$LBRTOOL" report -f folded bts.core)" \
	'^smash;.*;main;serve;parse_header;check_field 3$'
like "folded, of a call stack" "$("$LBRTOOL" report -f folded call-stack.core)" \
	'^smash;_start;.*;main;serve;parse_header;0x0 1$'
test_page crash hostile.core

like "abort() has its callers" "$(open_calls abort.core)" ' abort give_up main .* _start$'
unlike "start-up code and PLT entries leave no strays in the tree" \
	"$("$LBRTOOL" report -f folded abort.core | grep ';_start;')" '\[mishaps\]|@plt;[a-z]'
is "and no fault address" "$(query abort.core '.crash | [.signal_name, .address] | @csv')" \
	'"SIGABRT",'
is "each thread has a record, the crashed one first" \
	"$(query thread.core '[(.threads | length), .threads[0].tid == .crash.tid,
		.threads[0].tid != .threads[0].pid, .crash.address] | @csv')" '2,true,true,"0x10"'
like "with its own calls" "$(open_calls thread.core)" '^store_badly worker '
like "frames that longjmp left are dropped" "$(open_calls longjmp.core)" \
	'^store_badly crash_after_longjmp main '

refuses "a core without notes says how to get them" unarmed.core "no branch records.*lbrtool run"
note=$(($(grep -a -b -o -m 1 LBR_STACK branches.core | head -n 1 | cut -d: -f1) + 12))
# Each interrupt uses up one of the hardware's 32 entries, so read the count from the note.
entries=$(od -A n -t u4 -j $((note + 16)) -N 4 branches.core)
like "--format branches has each entry of the note" "$("$LBRTOOL" report -f branches branches.core)" \
	"^0x[0-9a-f]+/0x0( 0x[0-9a-f]+/0x[0-9a-f]+){$((entries - 1))}\$"

# damage WHAT OFFSET-IN-NOTE BYTES REGEX: overwrites part of the note, and expects an error.
damage() {
	cp branches.core damaged.core
	printf '%b' "$3" | dd of=damaged.core bs=1 seek=$((note + $2)) conv=notrunc status=none
	refuses "$1 gets one clear line" damaged.core "$4"
}
damage "a newer note" 0 '\x07' 'has version 7'
damage "a bad header size" 2 '\xff\xff' 'note 1 is damaged.*header claims 65535'
damage "a bad entry size" 4 '\x00' 'entries claim 0 bytes'
damage "a bad count" 16 '\x63' 'claims 99 entries'
damage "a huge count" 16 '\xff\xff\xff\xff' 'the limit is 1048576'
damage "a bad note length" -20 '\xff\xff\xff\x7f' 'overruns its segment'
head -c $((note + 100)) branches.core >cut.core
refuses "a core cut inside the note" cut.core 'cut short'
refuses "a core on a pipe" <(cat branches.core) 'save it to a file'

# nameless WHAT CORE WARNING: the report must warn, and name none of the program's functions.
nameless() {
	run "$LBRTOOL" report "$2"
	like "$1: the report says so" "$status $err" "^0 lbrtool: warning: .*$3"
	unlike "$1: and gives no name" "$out" 'copy_name|wrong_name|parse_header'
}
nameless "the core lacks ELF headers" no-headers.core coredump_filter
head -c $((note + 4096)) branches.core >cut.core
nameless "the core is cut after its notes" cut.core 'whole cores'
like "a program without a build id has names while it is unchanged" "$(open_calls no-id.core)" \
	'^0x0 copy_name '
touch -d '1 hour ago' no-id.core
nameless "it has changed since the crash" no-id.core 'link with --build-id'
cp smash-rebuilt smash
nameless "the program was replaced" branches.core 'not the build that ran'
