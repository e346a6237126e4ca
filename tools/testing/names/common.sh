# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# For the suites about names.

# shellcheck source=tools/testing/lib/report.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib/report.sh"

# shellcheck disable=SC2034 # for the suites
AS_USER=(setpriv --reuid 1000 --regid 1000 --clear-groups)

# build_library OUTPUT FUNCTION [FLAG...]: its entry() rests in FUNCTION.
build_library() {
	compile "$1" in-library.c -g -shared -fPIC -DWAIT="$2" "${@:3}"
}

# build_root DIRECTORY FUNCTION [FLAG...]: a root whose /app rests in FUNCTION of /lib/libwait.so.
build_root() {
	must mkdir -p "$1"/{lib,lib64,tmp}
	build_library "$1/lib/libwait.so" "${@:2}"
	compile "$1/app" in-library.c -g -DPROGRAM -L"$1/lib" -lwait
	must cp "$(gcc -print-file-name=libc.so.6)" "$1/lib"
	must cp -L /lib64/ld-linux-x86-64.so.2 "$1/lib64"
}

# hold COMMAND...: starts a program that uses programs/rest.h, and waits until it has blocked.
hold() {
	HOLD=1 start_blocked "$@"
}

# look [SHOW-ARG...]: sets $out to the functions of $pid, outermost first and with the inlined
# ones, and $err to the messages. $LOOK_AS may hold a command that changes the user.
look() {
	run "${LOOK_AS[@]}" "$LBRTOOL" show --json --observe 0 "$@" "$pid"
	out=$(jq -r '[.threads[0].frames[] | .inlined[]?.function, .function // "??"] | reverse |
		join(";")' <<<"$out")
	err=$(grep warning <<<"$err")
}

# finds WHAT REGEX: show gives such functions, and no warning.
finds() {
	look "${@:3}"
	like "$1" "$out${err:+ $err}" "(^|;)$2;[^ ]*\$"
}

# explains WHAT REGEX: the last look gave exactly one warning, of that form.
explains() {
	like "$1" "$(wc -l <<<"$err") $err" "^1 .*$2"
}
