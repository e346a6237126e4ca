#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# show finds the files of a process that has another root, for root and for the process's owner.
# shellcheck source=tools/testing/names/common.sh
. "$(dirname "$0")/common.sh"

if ! unshare --mount true 2>/dev/null; then
	skip "other roots" "needs CAP_SYS_ADMIN"
	exit
fi
build_lbrtool
cd -P "$TAP_TMP" || exit
build_root jail in_jail
build_root unmarked in_jail -Wl,--build-id=none
build_root decoy wrong_name
must objcopy --only-keep-debug jail/lib/libwait.so library.debug
id=$(eu-readelf -n library.debug | awk '/Build ID/ { print $3 }')
cp -r jail stripped
must strip stripped/lib/libwait.so
must install -D library.debug "stripped/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug"
cp -r jail linked
mv linked/lib/libwait.so linked/libwait.so.1
ln -s /libwait.so.1 linked/lib/libwait.so
mkdir jail/old
# The owner may be unable to reach the build directory.
cp "$LBRTOOL" lbrtool
LBRTOOL=$PWD/lbrtool
chmod -R a+rX .

# in_root WHAT COMMAND...
in_root() {
	hold "${@:2}"
	finds "$1" 'main;entry;in_jail;rest' --no-lines
	stop_started
}

# each_root WHO CHANGE-ROOT UNSHARE: the last two are the starts of command lines.
each_root() {
	local chroot unshare

	read -r -a chroot <<<"$2"
	read -r -a unshare <<<"$3"
	in_root "$1: a chroot" "${chroot[@]}" jail /app
	in_root "$1: no build id" "${chroot[@]}" unmarked /app
	in_root "$1: a debug file inside the root" "${chroot[@]}" stripped /app
	in_root "$1: an absolute link inside the root" "${chroot[@]}" linked /app
	in_root "$1: a mount namespace, over other files of ours" "${unshare[@]}" sh -c \
		'mount --bind jail decoy && LD_LIBRARY_PATH=decoy/lib exec decoy/app'
	in_root "$1: both" "${unshare[@]}" sh -c 'mount --bind jail decoy && exec chroot decoy /app'
	in_root "$1: both, in a file system that only it has" "${unshare[@]}" sh -c \
		'mount -t tmpfs none decoy && cp -r unmarked/* decoy && exec chroot decoy /app'
}

each_root root chroot 'unshare --mount'
if "${AS_USER[@]}" unshare --map-root-user --mount true 2>/dev/null; then
	LOOK_AS=("${AS_USER[@]}")
	each_root owner "${AS_USER[*]} unshare --map-root-user chroot" \
		"${AS_USER[*]} unshare --map-root-user --mount"
else
	skip "the owner" "needs unprivileged user namespaces"
fi

LOOK_AS=("${AS_USER[@]}")
hold "${AS_USER[@]}" env LD_LIBRARY_PATH=unmarked/lib unmarked/app
cp decoy/lib/libwait.so next.so
mv next.so unmarked/lib/libwait.so
look --no-lines
unlike "owner: a replaced library gives no wrong name" "$out" wrong_name
explains "... and a warning" 'libwait.so .*was deleted or replaced'
LOOK_AS=()
finds "root reads the one that is mapped" 'main;entry;in_jail;rest' --no-lines
