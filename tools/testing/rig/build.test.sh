#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The build scripts: what a change touches, the package list, and that lint can fail.
# shellcheck disable=SC2030,SC2031 # resync has its own LBR_ROOT
# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
. "$LBR_ROOT/scripts/lib/source.sh"

cd "$TAP_TMP" || exit

# Sync a toy project into a toy tree. Prints "wrote" and the files that were written.
resync() (
	# shellcheck disable=SC2034 # source.sh reads them
	local PRISTINE=$TAP_TMP/pristine LBR_ROOT=$TAP_TMP/project

	[[ ! -d tree ]] || find tree -type f -exec touch -d 2001-01-01 {} +
	rm -rf staged
	stage staged linux kernel
	sync_tree tree staged
	list_files tree -newermt 2002-01-01 | xargs echo wrote
)

# hook TEXT
hook() {
	printf -- '--- a/kernel/a.c\n+++ b/kernel/a.c\n@@ -1 +1,2 @@\n a\n+%s\n' "$1" \
		>project/patches/linux/hook.patch
}

mkdir -p pristine/kernel project/{kernel,patches/linux}
echo a >pristine/kernel/a.c
echo b >pristine/kernel/b.c
touch -d 2001-01-01 pristine/kernel/*
echo new >project/kernel/new.c
printf '# a comment\nhook.patch\n' >project/patches/linux/series
hook one
is "a first sync writes the patched file and ours" "$(resync)" "wrote kernel/a.c kernel/new.c"
is "and not through a hard link" "$(cat tree/kernel/a.c pristine/kernel/a.c)" $'a\none\na'
touch project/kernel/new.c project/patches/linux/*
is "new times alone touch nothing" "$(resync)" wrote
echo newer >project/kernel/new.c
is "an edit touches that file" "$(resync)" "wrote kernel/new.c"
hook two
is "an edit to a patch touches what it patches" "$(resync)" "wrote kernel/a.c"
sed -i 's/^ a$/-gone\n+here/' project/patches/linux/hook.patch
run resync
like "a patch that does not fit is named" "$status ${err##*$'\n'}" '^1 .*hook.patch does not fit'
rm project/kernel/new.c project/patches/linux/series
is "a dropped patch touches its file" "$(resync)" "wrote kernel/a.c"
check "and with our file gone too, the tree is pristine" diff -r pristine tree

mkdir bin
printf '#!/bin/sh\necho "$*" >>%q\n' "$TAP_TMP/apt.log" >bin/apt-get
printf '#!/bin/sh\nexec "$@"\n' >bin/sudo
chmod +x bin/*
printf 'tool bash\nrig bash\nrig not-installed\nlint also-not\n' >list
packages=(env PATH="$TAP_TMP/bin:$PATH" LBR_PACKAGE_LIST=list LBR_CACHE=cache
	"$LBR_ROOT/scripts/install-packages")
run "${packages[@]}" tool
check "apt is not run when nothing is missing" test "$status" = 0 -a ! -e apt.log
run "${packages[@]}" tool rig
like "only what is missing is installed" "$(<apt.log)" 'recommends not-installed$'
run "${packages[@]}" tools
like "an unknown group is refused" "$status $err" "^2 .*no group 'tools'"
all_like "each line of packages.list has a known group" "$(<"$LBR_ROOT/scripts/packages.list")" \
	'^(#|(tool|rig|test|lint|bench|cross|demo) [a-z0-9.+-]+( amd64)?$)'

# finds LINTER FILE TEXT
finds() {
	printf '%b' "$3" >"$2"
	run "$LBR_ROOT/scripts/lint" "$2"
	like "lint fails by $1" "$status $(grep '^==' <<<"$out")" "^1 == $1: "
}

spdx='// SPDX-License-Identifier: GPL-2.0\n'
printf '%b' "${spdx}int main(void)\n{\n\treturn 0;\n}\n" >main.c
check "lint passes a clean file" "$LBR_ROOT/scripts/lint" main.c
finds checkpatch main.c "${spdx}int main(void)\n{\n  return 0;\n}\n"
finds tidy main.c "${spdx}int main(void)\n{\n\tint *p = 0;\n\n\treturn *p;\n}\n"
finds shellcheck script '#!/bin/bash\necho \x241\n'
finds rst page.rst 'Title\n=====\n\n*open\n'
