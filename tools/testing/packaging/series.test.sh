#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# make patches and make apply, on real kernel trees; and the limit on hooks.
# LBR_TEST_MAINLINE=1 tries the newest Linux in place of 6.12.
# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
. "$LBR_ROOT/scripts/lib/source.sh"
. "$LBR_ROOT/scripts/lib/linters.sh"

HOOK_LIMIT=250

linux=6.12
[[ ${LBR_TEST_MAINLINE-} != 1 ]] || linux=mainline
use_linux $linux
must need_source
mapfile -t patches < <(series "${ALL_SERIES[@]}")
mapfile -t edited < <(patched_files "${patches[@]}" | grep -v -x -F -f <(overlay_files arch kernel tools/perf))
# The trees are in the cache, so that they can be hard links to the source there.
trees=$(mktemp -d -p "$LBR_CACHE")
at_exit "rm -rf ${trees@Q}"
export GIT_{AUTHOR,COMMITTER}_NAME=Tester GIT_{AUTHOR,COMMITTER}_EMAIL=tester@example.org

project() {
	run make -s -C "$LBR_ROOT" "$@"
}

# fingerprint TREE: changes if a file is added, removed or rewritten.
fingerprint() {
	find "$1" \( -type d -printf '%P\n' -o -printf '%P %s %m\n' \) | LC_ALL=C sort | digest
	(cd "$1" && cat "${edited[@]}" 2>&1) | digest
}

# refused WHAT TREE MESSAGE
refused() {
	local before

	before=$(fingerprint "$2")
	project apply TREE="$2"
	like "make apply refuses $1" "$status ${err//$'\n'/ }" "^2 .*$3"
	is "and leaves it untouched" "$(fingerprint "$2")" "$before"
}

hooks=$(awk '/^\+\+\+ b\// { counted = $2 !~ /^b\/tools\/perf\//; next }
	     /^\+/ && counted { lines++ } END { print lines + 0 }' "$LBR_ROOT"/patches/linux/*.patch)
check "the hooks add $hooks lines to existing files; the limit is $HOOK_LIMIT" \
	test "$hooks" -gt 0 -a "$hooks" -le "$HOOK_LIMIT"

untouched=$(fingerprint "$PRISTINE")
must make -s -C "$LBR_ROOT" patches DIST="$TAP_TMP" LINUX=$linux
mails=("$TAP_TMP"/patches/*.patch)
is "make patches writes a mail for each patch" "${#mails[@]}" "${#patches[@]}"
for cover in 0000:linux 0200:perf 0300:lbrtool; do
	text=$(<"$TAP_TMP/patches/${cover%:*}-cover-letter.eml")
	like "and a cover letter for ${cover#*:}" "$text" \
		"^Subject: \[PATCH 0+/$(series "${cover#*:}" | wc -l)\] [^*]"
	unlike "that is filled in" "$text" 'BLURB HERE'
done

must cp -al "$PRISTINE" "$trees/am"
must git -C "$trees/am" init -q
must git -C "$trees/am" add -f "${edited[@]}"
must git -C "$trees/am" commit -q -m pristine
for mail in "$TAP_TMP"/patches/01*.patch; do
	check "${mail##*/} applies alone" git -C "$trees/am" apply --check "$mail"
done
check "git am takes the series" git -C "$trees/am" am --whitespace=error "${mails[@]}"
for mail in "${mails[@]}"; do
	check "checkpatch --strict passes ${mail##*/}" lint_patch "$mail"
done

tree="$trees/a tree"
must cp -al "$PRISTINE" "$tree"
last=$(printf '%s\n' "${edited[@]}" | grep '\.c$' | tail -n 1)
rm "$tree/$last" && echo other >"$tree/$last"
refused "a tree that a patch does not fit" "$tree" 'does not fit'
ln -f "$PRISTINE/$last" "$tree/$last"
sed -i 's/register_syscore(/register_syscore_ops(/' "$tree/include/linux/syscore_ops.h"
refused "a release that lacks an interface" "$tree" "no 'register_syscore.* or later"
ln -f {"$PRISTINE","$tree"}/include/linux/syscore_ops.h
: >"$tree/tools/lbrtool"
refused "a tree where a write fails half way" "$tree" 'cannot write'
rm "$tree/tools/lbrtool"

project apply TREE="$tree"
like "make apply succeeds, and says what to do next" "$status ${out//$'\n'/ }" '^0 .*LBR_STACK'
silent "its result is that of git am" git -C "$tree" --git-dir="$trees/am/.git" --work-tree=. \
	status --porcelain --untracked-files=no
refused "a tree that has the work already" "$tree" 'already has'
is "nothing was written through a hard link" "$(fingerprint "$PRISTINE")" "$untouched"

mkdir "$TAP_TMP/other"
refused "what is no kernel tree" "$TAP_TMP/other" 'not a kernel source tree'
printf 'VERSION = 6\nPATCHLEVEL = 1\n' | tee "$TAP_TMP/other/Kconfig" >"$TAP_TMP/other/Makefile"
refused "another version" "$TAP_TMP/other" 'is Linux 6\.1,'
project apply
like "make apply needs a TREE" "$status $err" '^2 .*TREE='
