# SPDX-License-Identifier: GPL-2.0

obj-y := record.o memory.o resize.o snapshot.o switch.o hooks.o
obj-y += calls.o news.o walk.o cache.o learn.o peek.o
obj-y += arm.o settings.o names.o task.o sysfs.o freeze.o dump.o

obj-$(CONFIG_CGROUP_PERF) += cgroup.o
obj-$(CONFIG_EVENT_TRACING) += watch.o sample.o trace.o
obj-$(CONFIG_BPF_EVENTS) += bpf.o
obj-$(CONFIG_ELF_CORE) += coredump.o
