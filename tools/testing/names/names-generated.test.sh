#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What show calls code that is in no file: generated code, and code that was moved.
# shellcheck source=tools/testing/names/common.sh
. "$(dirname "$0")/common.sh"

build_lbrtool
cd "$TAP_TMP" || exit
compile made-code made-code.c -g
build_library unloaded.so never_ran

hold ./made-code jit
map=/tmp/perf-$pid.map
at_exit "rm -f $map"
run "$LBRTOOL" show --observe 0 --no-lines "$pid"
is "without a map, one hint says how to get one" "$(grep -c 'hint: .*perf-PID.map' <<<"$err")" 1

# reads WHAT FORMAT: a map with these bytes, as printf takes them, names the code.
reads() {
	printf %b "$2" >"$map"
	finds "a map with $1" 'the café' --no-lines
}

reads "nothing odd" '60000000 8 other\n70000000 8 the café\n'
reads "CRLF line ends" '60000000 8 other\r\n70000000 8 the café\r\n'
reads "CR line ends" '60000000 8 other\r70000000 8 the café\r'
reads "a byte-order mark" '\xef\xbb\xbf70000000 8 the café\n'
reads "0x prefixes" '0x0000000070000000 0X8 the café\n'
reads "all three" '\xef\xbb\xbf0x70000000 0x8 the café\r\n'
reads "tabs, empty lines and trailing blanks" '\n70000000\t8\tthe café \t\n\n'
reads "a title and a comment" 'JIT map\n# start size name\n70000000 8 the café\n'
reads "a reused address" '70000000 8 old\n6fffff00 200 older\n70000000 8 the café\n'
reads "half a line about other code" '70000000 8 the café\n60000000 8 ot'
reads "half an address" '70000000 8 the café\n7000'
printf '\xef\xbb\xbf70000000 8 the café\r\n' | iconv -f UTF-8 -t UTF-16LE >"$map"
finds "a map in UTF-16" 'the café' --no-lines

printf '70000000 8 the caf' >"$map"
look --no-lines
like "half a name is not used" "$out" '^\?\?;rest;'
explains "... and is told of" 'does not end with a newline'

# refuses WHAT REGEX COMMAND...: after the command, a good map gives a warning and no name.
refuses() {
	rm -f "$map"
	echo '70000000 8 planted' | tee planted >"$map"
	must "${@:3}"
	look --no-lines
	like "$1 gives no name" "$out" '^\?\?;rest;'
	explains "... and a warning" "$2"
}

refuses "a map that is older than the process" 'older than' touch -d '1 hour ago' "$map"
refuses "a symbolic link" 'not a regular file' ln -f -s "$PWD/planted" "$map"
refuses "a map past the limit" 'limit of 1 GiB' truncate -s 2G "$map"
if ((EUID == 0)); then
	refuses "another user's map" 'another user' chown 1000 "$map"
else
	skip "another user's map" "needs root"
fi

for how in private shared memfd mremap; do
	hold ./made-code moved $how
	is "code moved by $how splits its file's mapping" \
		"$(grep -c 'r-xp .*/made-code$' "/proc/$pid/maps")" 2
	finds "... and keeps its names" 'main;moved_wait;rest' --no-lines
done
hold ./made-code unloaded ./unloaded.so
look --no-lines
like "new code where a library was does not get its names" "$out" '^\?\?;rest;'
