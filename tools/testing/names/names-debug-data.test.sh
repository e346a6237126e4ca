#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Each form of debug data gives the inlined calls and lines that plain DWARF does, or says why not.
# shellcheck source=tools/testing/names/common.sh
. "$(dirname "$0")/common.sh"

build_lbrtool
cd -P "$TAP_TMP" || exit
export LBRTOOL_DEBUG_DIR=$PWD/debug
whole='main;entry;the_wait;inlined_wait;rest'
line=$(grep -n $'^\tinlined_wait();' "$PROGRAMS/in-library.c" | cut -d: -f1)

# build OUTPUT FLAG...: it is static, so that no time goes into the debug data of libc.
build() {
	compile "$1" in-library.c -g -static -DPROGRAM -DWAIT=the_wait "${@:2}"
}

# is_whole WHAT PROGRAM
is_whole() {
	hold "$2"
	finds "$1" "$whole"
	like "... and its line" "$(query '.threads[0].frames[] | select(.function == "the_wait") |
		"\(.source_file):\(.line)"' "$pid")" "in-library.c:$line\$"
}

# detach PROGRAM [OBJCOPY-OPTION...]: moves its debug data to where the build id leads, $debug.
detach() {
	local id

	id=$(eu-readelf -n "$1" | awk '/Build ID/ { print $3 }')
	debug=$LBRTOOL_DEBUG_DIR/.build-id/${id:0:2}/${id:2}.debug
	must mkdir -p "${debug%/*}"
	must objcopy --only-keep-debug "${@:2}" "$1" "$debug"
	must strip "$1"
}

build plain
build 32-bit -m32
build debug-frame -fno-asynchronous-unwind-tables
for method in zlib zlib-gnu zstd; do
	must objcopy --compress-debug-sections=$method plain $method
	is_whole "sections compressed with $method" ./$method
done
for program in 32-bit debug-frame; do
	must objcopy --compress-debug-sections=zstd $program
	is_whole "zstd in a $program build" ./$program
done
cp plain detached
detach detached --compress-debug-sections=zstd
is_whole "zstd in a debug file" ./detached

offset=$(eu-readelf -S zstd | sed -n -E 's/.* \.debug_info +PROGBITS +[0-9a-f]+ ([0-9a-f]+) .*/\1/p')
cp zstd damaged
must dd if=/dev/zero of=damaged bs=1 seek=$((0x$offset + 24)) count=4 conv=notrunc
rm -r debug
hold ./damaged
look
like "damaged zstd data leaves the symbols" "$out" ';entry;the_wait;rest;'
explains "... and is told of" 'damaged.*zstd'

# share LINK FILE: ./shared gets a debug file, whose common part is in FILE and linked as LINK.
share() {
	rm -rf debug shared
	must mkdir -p "${2%/*}"
	cp plain shared
	cp plain sibling
	must dwz -m "$2" -M "$1" shared sibling
	detach shared
}

common=$LBRTOOL_DEBUG_DIR/.dwz/common.debug
share ../../.dwz/common.debug "$common"
is_whole "dwz with a relative link" ./shared
must objcopy --compress-debug-sections=zstd "$debug"
must objcopy --compress-debug-sections=zstd "$common"
finds "dwz with zstd" "$whole"
share "$common" "$common"
is_whole "dwz with an absolute link" ./shared
share /usr/lib/debug/.dwz/common.debug "$common"
is_whole "dwz with a link into /usr/lib/debug, unpacked elsewhere" ./shared
id=$(eu-readelf -n "$common" | awk '/Build ID/ { print $3 }')
must install -D "$common" "debug/.build-id/${id:0:2}/${id:2}.debug"
rm "$common"
finds "dwz's shared file by its build id" "$whole"
rm "debug/.build-id/${id:0:2}/${id:2}.debug"
look
like "without that file, the symbols remain" "$out" ';entry;the_wait;'
explains "... and a warning names it" 'common.debug.* is missing'
rm -r debug

for version in 5 4; do
	build split-$version -gsplit-dwarf -gdwarf-$version
	is_whole "split DWARF $version" ./split-$version
done
must clang -O2 -g -gsplit-dwarf -fno-optimize-sibling-calls -D_GNU_SOURCE -DPROGRAM \
	-DWAIT=the_wait -c "$PROGRAMS/in-library.c" -o by-clang.o
must gcc -static -o by-clang by-clang.o
is_whole "clang's split DWARF" ./by-clang
mkdir installed
cp split-5 installed
is_whole "split DWARF that stayed where it was built" installed/split-5
mv split-5*.dwo installed
finds "split DWARF beside the program" "$whole"
dwo=$(echo installed/*.dwo)
rm "$dwo"
look
like "without it, the symbols remain" "$out" ';entry;the_wait;rest;'
explains "... and a warning names it" "split DWARF, .*${dwo##*/}"
must mkfifo "$dwo"
look
explains "a FIFO in its place is not opened" "split DWARF"
