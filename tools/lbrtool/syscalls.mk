# SPDX-License-Identifier: GPL-2.0
#
# The names of system calls, as array initializers, from the kernel's headers. Only a
# running thread's call needs a name, so the tables of other machines are empty.

GENERATED += $(SYSCALL_TABLES:%=$(OUT)/syscalls_%.h)

syscall_cpp = $(CC) -E $(addprefix -imacros ,$(SYSCALL_HEADER_$*))

$(OUT)/syscalls_%.h:
	@mkdir -p $(@D)
	$(Q)$(syscall_cpp) -dM - </dev/null | \
		sed -n -e '/__NR_\(syscalls\|arch_specific_syscall\) /d' \
		       -e 's/^#define \(__NR_\([a-z0-9_]*\)\) .*/[\1] = "\2",/p' | \
		$(syscall_cpp) -P - >$@
