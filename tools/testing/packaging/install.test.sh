#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# make install and make deb, from a clone that is gone by the time they are used.
# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

if [[ ! -e $LBR_ROOT/.git ]]; then
	skip "installing from a clone" "this is not a git checkout"
	exit
fi

cd "$TAP_TMP" || exit
must git clone -q "file://$LBR_ROOT" clone
# The cache is empty, to show that neither target needs the kernel's source or QEMU.
must env LBR_CACHE="$TAP_TMP/cache" make -C clone install PREFIX=/opt/lbr DESTDIR="$TAP_TMP/staged"
must env LBR_CACHE="$TAP_TMP/cache" make -C clone deb DIST="$TAP_TMP"
check "the rig was not built for it" test ! -e cache/linux -a ! -e cache/qemu
silent "the build leaves the checkout clean" git -C clone status --porcelain
rm -rf clone

must dpkg-deb -x lbrtool_*.deb unpacked
like "the package names its libraries" "$(dpkg-deb -f lbrtool_*.deb Depends)" 'libdw1'
all_like "all its files are root's" "$(dpkg-deb -c lbrtool_*.deb | cut -d ' ' -f 2)" '^root/root$'
for prefix in staged/opt/lbr unpacked/usr; do
	check "$prefix has the manual page" test -s "$prefix"/share/man/man1/lbrtool.1*
	check "$prefix has the completion" test -s "$prefix/share/bash-completion/completions/lbrtool"
	like "$prefix has a service that starts its own lbrtool" \
		"$(<"$prefix/lib/systemd/system/lbrtool-keep.service")" \
		"^ExecStart=/${prefix#*/}/bin/lbrtool record "
	silent "which is off" find "$prefix" -name '*.wants'
done

must "$LBRVM" --smp 1 -- "$GUEST"
for prefix in staged/opt/lbr unpacked/usr; do
	like "lbrtool show runs from $prefix" \
		"$(jq -r '.threads[0] | .source + " " + .frames[0].function' "$prefix/shown")" \
		'^lbr .*nanosleep'
done
