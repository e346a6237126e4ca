# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The one recipe for the test programs in tools/testing/programs/.

PROGRAMS=$LBR_ROOT/tools/testing/programs

# There are no frame pointers, as in a distribution's build. There are also no tail calls,
# no cloned functions and no lazy binding, so the true call chain is the one in the source.
# Debian's 32-bit headers lack asm/, which -idirafter supplies.
PROGRAM_FLAGS=(-O2 -fomit-frame-pointer -fno-optimize-sibling-calls -fno-ipa-cp -fno-ipa-sra
	-fno-ipa-icf -pthread "-Wl,-z,now" -D_GNU_SOURCE -Wall -Wextra -Werror
	-idirafter /usr/include/x86_64-linux-gnu)

# With these flags, an unwinder cannot find a function's callers.
# shellcheck disable=SC2034 # for the suites
NO_UNWIND_TABLES=(-fno-asynchronous-unwind-tables -fno-unwind-tables)

# compile OUTPUT SOURCE [FLAG...]: SOURCE is relative to programs/. A FLAG overrides the
# defaults above. If the compiler fails, the script ends. PROGRAM_COMPILER replaces gcc.
compile() {
	"${PROGRAM_COMPILER:-gcc}" "${PROGRAM_FLAGS[@]}" -o "$1" "$PROGRAMS/$2" "${@:3}" || die "cannot compile $2"
}

# build_programs NAME...: compile each NAME.c to ./NAME, with debug information.
build_programs() {
	local name

	for name; do
		compile "$name" "$name.c" -g
	done
}
