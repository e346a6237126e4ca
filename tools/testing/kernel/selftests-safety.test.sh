#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The kselftests of what ordinary users, guests and JIT compilers can do to the kernel half.

# shellcheck source=tools/testing/kernel/selftests.sh
. "$(dirname "$0")/selftests.sh"

selftests "no skip is expected" --cpu skylake \
	hooks_test privilege_test limit_test drain_test exec_test jit_test
# QEMU emulates only AMD's virtualisation, and that CPU has only one mode.
selftests "no skip is expected" --cpu zen4,svm=on "guest_test -v branches" amd_test
