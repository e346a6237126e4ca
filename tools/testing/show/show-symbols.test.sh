#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Function names for programs as they are deployed: stripped, deleted, compiled at run time,
# or in a container.
# shellcheck source=tools/testing/lib/show.sh
. "$(dirname "$0")/../lib/show.sh"

build_lbrtool
cd "$TAP_TMP" || exit
named='[] leaf middle plain main _start'
nameless='[] ?? ?? ?? ?? ??'

# names WHAT STACK PROGRAM
names() {
	start_blocked "$3" plain
	is "$1" "$(own_stack "$pid")" "$2"
}

for flags in -no-pie -fuse-ld=gold -fuse-ld=lld '-fuse-ld=lld -no-pie'; do
	# shellcheck disable=SC2086 # several words
	compile linked stack-shapes.c $flags
	names "linked with $flags" "$named" ./linked
	stop_started
done
compile static stack-shapes.c -static
start_blocked ./static plain
like "linked with -static" "$(own_stack "$pid")" '^\[\] read leaf middle plain main .* _start$'

compile full stack-shapes.c -g -foptimize-sibling-calls
start_blocked ./full optimized
is "an inlined call and a tail call" \
	"$(query '.threads[0].frames[3] | "\(.tail_call) \(.inlined[0].function) \(.function)"' "$pid")" \
	'jumper folded_in optimized'
is "their lines" "$(query '.threads[0].frames[3] | .inlined[0].line, .line' "$pid")" \
	"$(grep -n -E $'^\t(jumper|folded_in)\\(\\);' "$PROGRAMS/stack-shapes.c" | cut -d: -f1)"
run "$LBRTOOL" show "$pid"
like "as text" "$(tr -s ' \n' ' ' <<<"$out")" \
	'jumper \(left by a tail call\) folded_in \(inlined\) stack-shapes.c:[0-9]+ #3 optimized'
must objcopy --compress-debug-sections full compressed
start_blocked ./compressed optimized
is "from compressed DWARF" "$(query '.threads[0].frames[3].inlined[0].function' "$pid")" folded_in

build_id=$(eu-readelf -n full | awk '/Build ID/ { print $3 }')
must objcopy --only-keep-debug full full.debug
must strip -o stripped full
names "stripped" "$nameless" ./stripped
run "$LBRTOOL" show "$pid"
like "such frames have file, offset and build id" "$out" "\?\? +stripped\+0x[0-9a-f]+ +build id $build_id"
is "and one hint" "$(grep -c 'debug symbols' <<<"$err")" 1

by_id=debug/.build-id/${build_id:0:2}/${build_id:2}.debug
install -D full.debug "$by_id"
is "a debug file by build id" "$(LBRTOOL_DEBUG_DIR=$PWD/debug own_stack "$pid")" "$named"
compile other stack-shapes.c -g -O1
must objcopy --only-keep-debug other "$by_id"
is "another build's is refused" "$(LBRTOOL_DEBUG_DIR=$PWD/debug own_stack "$pid")" "$nameless"
install -D full.debug "server/buildid/$build_id/debuginfo"
is "debuginfod" "$(DEBUGINFOD_URLS=file://$PWD/server DEBUGINFOD_CACHE_PATH=$PWD/cache \
	own_stack "$pid")" "$named"

must objcopy --add-gnu-debuglink=full.debug stripped debuglink
names "a debug link" "$named" ./debuglink

must objcopy --strip-debug full.debug mini
must xz mini
must objcopy --add-section .gnu_debugdata=mini.xz stripped minidebug
names "MiniDebugInfo" "$named" ./minidebug

must objcopy --redefine-sym leaf=_ZN3app5QueueIiE3popEv \
	--redefine-sym middle=_ZN3std6thread4park17h0123456789abcdefE \
	--redefine-sym plain=_RNvNtCs1234_5tokio7runtime5block full mangled
names "C++ and Rust" '[] app::Queue<int>::pop std::thread::park tokio::runtime::block main _start' \
	./mangled

cp full replaced
start_blocked ./replaced plain
rm replaced
is "a deleted program" "$(own_stack "$pid")" "$named"
cp mangled replaced
is "a replaced one" "$(own_stack "$pid")" "$named"

compile hangs hangs.c
start_blocked ./hangs jit 'LazyCompile:*serve app.js:7'
at_exit "rm -f /tmp/perf-$pid.map"
is "a JIT map" "$(query '.threads[0].frames[0].function' "$pid")" 'LazyCompile:*serve app.js:7'
touch -d '1 day ago' "/tmp/perf-$pid.map"
run "$LBRTOOL" show "$pid"
like "one left by an earlier process gives a warning" "$err" 'JIT map .* is older than the process'
unlike "and no name" "$out" '#0 +LazyCompile'

if ! unshare --mount --pid --fork true 2>/dev/null; then
	skip "deleted libraries, and namespaces" "needs CAP_SYS_ADMIN"
	exit
fi

mkdir lib
cp "$(gcc -print-file-name=libc.so.6)" lib/
start_blocked env LD_LIBRARY_PATH="$PWD/lib" ./full plain
rm lib/libc.so.6
is "a deleted library" "$(query '.threads[0].frames[0] | "\(.function) \(.file)"' "$pid")" \
	"read $PWD/lib/libc.so.6 (deleted)"

cp mangled shadowed
start_blocked unshare --mount sh -c 'mount --bind full shadowed && exec ./shadowed plain'
is "another mount namespace, where we have another file at that path" "$(own_stack "$pid")" "$named"

cp "$(gcc -print-file-name=libc.so.6)" lib/
cp full covered
start_blocked unshare --mount env LD_LIBRARY_PATH="$PWD/lib" ./covered plain
must nsenter --target "$pid" --mount mount --bind "$PWD/mangled" "$PWD/covered"
must nsenter --target "$pid" --mount mount --bind "$PWD/mangled" "$PWD/lib/libc.so.6"
is "a program that a later mount covers" "$(own_stack "$pid")" "$named"
is "and a library" "$(query '.threads[0].frames[0].function' "$pid")" read

mkdir -p root/tmp
compile root/hangs hangs.c -static
start unshare --pid --fork --kill-child chroot root /hangs jit inside
pid=$(pgrep -P "$pid")
must wait_until 60 is_blocked "$pid"
is "a JIT map in a container" "$(query '.threads[0].frames[0].function' "$pid")" inside
