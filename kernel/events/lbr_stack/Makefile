# SPDX-License-Identifier: GPL-2.0

obj-y := record.o memory.o resize.o snapshot.o switch.o hooks.o
obj-y += calls.o news.o walk.o cache.o learn.o peek.o
obj-y += arm.o settings.o names.o task.o sysfs.o freeze.o

obj-$(CONFIG_LBR_STACK_CGROUP) += cgroup.o

obj-$(CONFIG_LBR_STACK_SAMPLES) += watch.o sample.o

obj-$(CONFIG_LBR_STACK_TRACE_EVENT) += trace.o
obj-$(CONFIG_BPF_EVENTS) += bpf.o

obj-y += dump.o
obj-$(CONFIG_ELF_CORE) += coredump.o

obj-$(CONFIG_LBR_STACK_BTS_KERNEL) += bts_kernel.o
