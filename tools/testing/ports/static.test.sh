#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The static lbrtool, in a root that holds only busybox, on Debian's 6.1 kernel.
# shellcheck source=tools/testing/ports/common.sh
. "$(dirname "$0")/common.sh"

cd "$TAP_TMP" || exit
must "$LBR_ROOT/scripts/build" static-x86_64
must "$LBR_ROOT/scripts/build" debian-6.1
mkdir -p root/usr/bin work
must cp "$("$LBR_ROOT/scripts/cache-path" static-x86_64)" /bin/busybox root/usr/bin
for applet in env sh sleep grep; do
	ln -s busybox root/usr/bin/$applet
done
unlike "it needs no shared library" "$(readelf -l -d root/usr/bin/lbrtool)" 'INTERP|NEEDED'

cd work || exit
cp "$HERE/basics.sh" .
compile stack-shapes stack-shapes.c -static
compile two-waits two-waits.c -static
must "$LBRVM" --kernel debian-6.1 --cpu none --smp 1 --root ../root -- sh basics.sh
check_basics "busybox, Linux 6.1"
like "it ran on Linux 6.1" "$(<status.txt)" '^kernel +missing +6\.1\.'
like "it names what it lacks" "$(<status.txt)" '^build +missing .*Intel PT.*debuginfod'

mkdir bin
for program in bash dirname realpath nproc awk sort cc as; do
	ln -s "$(command -v $program)" bin
done
run env PATH="$PWD/bin" CPPFLAGS=-nostdinc "$LBR_ROOT/scripts/install-packages" tool
like "without apt, the missing libraries are listed" "$status ${err//$'\n'/ }" \
	'^1 .*the program clang .*libdw .*Zydis'
silent "and none where all are installed" "$LBR_ROOT/scripts/check-libraries"
