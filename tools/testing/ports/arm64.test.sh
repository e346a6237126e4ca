#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lbrtool on Debian's arm64 kernel. LBR_TEST_VERSIONS=1 adds Go, Java and Node.
# shellcheck source=tools/testing/ports/common.sh
. "$(dirname "$0")/common.sh"
. "$LBR_ROOT/tools/testing/runtimes/common.sh"

runtimes=(python) packages=()
if [[ ${LBR_TEST_VERSIONS-} == 1 ]]; then
	runtimes+=(go java node) packages=(openjdk-17-jre-headless nodejs)
	GOARCH=arm64 CGO_ENABLED=0 build_go go-server server.go go
	build_java
else
	skip "Go, Java and Node on arm64" "only in make ports"
fi
build_lbrtool
must "$LBR_ROOT/scripts/build" arm64 "${packages[@]}"
cd "$TAP_TMP" || exit
cp "$GUEST" "$HERE/basics.sh" "$SOURCES"/{server.py,script.js} .

# The arm64 program takes the place of this one, so its names must not be used for x86 frames.
compile two-waits two-waits.c
must "$LBRVM" --smp 1 -- lbrtool record -o x86.data -- ./two-waits
"$LBRTOOL" report --format folded x86.data >x86.on-x86 2>/dev/null

PROGRAM_COMPILER=aarch64-linux-gnu-gcc
compile two-waits two-waits.c
compile stack-shapes stack-shapes.c
compile signed stack-shapes.c -mbranch-protection=standard
# This compiler finds a frame by x29, which /proc does not give.
must clang --target=aarch64-linux-gnu -O2 -fno-optimize-sibling-calls -D_GNU_SOURCE \
	-o by-frame-pointer "$PROGRAMS/stack-shapes.c"
must "$LBRVM" --arch arm64 --smp 1 --mem 2048 -- bash arm64.guest.sh "${runtimes[@]}"

check_basics arm64
check_stack "signed return addresses, and a signal" signal.json \
	'leaf middle handler <signal> interrupted main'
check_stack "a signal on its own stack" sigaltstack.json \
	'leaf middle handler <signal> interrupted on_signal_stack main'
like "a frame of variable size" "$(jq -r ".threads[0] | $OWN_STACK" array.json)" '^with_array .*main$'
check_stack "frame pointers, without BPF" unprivileged.json 'leaf middle plain main'
like "Debian's bash is unwound to its end" "$(jq -r ".threads[0] | $OWN_STACK" bash.json)" \
	'^wait_for .*execute_command_internal .*parse_and_execute main$'
wakers=$("$LBRTOOL" report --format json --idle show wakers.data | jq -r '.paths[] |
	[.frames[].function] + ["by"] + [.wakers[]? | .comm, .frames[]?.function] | map(values) |
	join(" ")')
like "a task is a waker" "$wakers" 'read_builtin .* by bash .*echo_builtin'

like "an x86 recording has names" "$(<x86.on-x86)" 'main;long_wait;nap'
is "and opens on arm64" "$(<x86.on-arm64)" "$(<x86.on-x86)"
like "an arm64 recording has names" "$(<waits.on-arm64)" 'main;long_wait;nap'
PROGRAM_COMPILER=gcc compile two-waits two-waits.c
is "and opens on x86, beside an x86 build of its program" \
	"$("$LBRTOOL" report --format folded waits.data)" "$(<waits.on-arm64)"

same_lines "Python's threads" "$(jq -r "$PYTHON_THREADS" python.json)" \
	"$(grep '^thread' python.log | grep -v '^thread.dumper')"
[[ ${LBR_TEST_VERSIONS-} == 1 ]] || exit 0
same_lines "Go's goroutines" "$(jq -r "$GOROUTINES" go.json)" "$(go_dump_lines go.log)"
is "Go's threads are unwound to their ends" "$(jq '[.threads[].flags[]] | length' go.json)" 0
same_lines "Java's threads" "$(jq -r "$JAVA_THREADS" java.json)" "$(java_dump_lines <java.log)"
is "the native frames go on past Java's" "$(jq -r '.threads[] | select(.name == "compiled") |
	.flags + [.frames[-1].file | sub(".*/"; "")] | join(" ")' java.json)" libc.so.6
is "Node's frames" "$(jq -r ".threads[0] | $CHAIN" node.json)" "$(head -n 1 node.log)"
is "the native frames go on past Node's" \
	"$(jq -r '.threads[0] | .flags + [.frames[-2].function] | join(" ")' node.json)" __libc_start_main
