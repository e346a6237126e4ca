#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# scripts/check-layers accepts lbrtool, and finds each kind of breach in a made-up tree.
# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

# refuses WHAT FILE TEXT COMPLAINT
refuses() {
	local tree

	tree=$(mktemp -d -p "$TAP_TMP")
	cp "$LBR_ROOT/tools/lbrtool/Makefile" "$tree"
	mkdir -p "$tree/model" "$(dirname "$tree/$2")"
	echo 'struct frame { };' >"$tree/model/stack.h"
	echo "$3" >"$tree/$2"
	run "$LBR_ROOT/scripts/check-layers" "$tree"
	like "$1 is refused" "$status $out" "^1 $2: .*$4"
}

check "lbrtool keeps to its layers" "$LBR_ROOT/scripts/check-layers"
refuses "an include of a later layer" symbols/a.c '#include "stack/build.h"' 'comes after'
refuses "a source in a view" view/a.c '#include "source/live/live.h"' 'may not know'
refuses "a source in another" source/file/a.c '#include "source/live/live.h"' sibling
refuses "one architecture's header" stack/a.c '#include "arch/x86/x86.h"' 'struct arch'
refuses "a relative path" util/a.c '#include "util/../cmd/options.h"' 'by its path'
refuses "a folder that is no layer" misc/a.c '' 'none of the layers'
refuses "a second struct of one name" view/a.c 'struct frame { };' 'also defined in model/'
