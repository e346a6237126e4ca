# SPDX-License-Identifier: GPL-2.0

obj-y := probe.o ring.o branches.o calls_full.o
obj-y += $(addprefix steps/,classify.o decode.o frame.o entry.o search.o special.o prove.o)

obj-$(CONFIG_CPU_SUP_INTEL) += intel_legacy.o calls_fast.o intel_arch.o bts.o
obj-$(CONFIG_CPU_SUP_AMD) += amd.o
