# SPDX-License-Identifier: GPL-2.0
#
# make fuzz [SECONDS=N] [ONLY=NAME]: runs each fuzzer under libFuzzer, ASan and UBSan.
# A fuzzer is a fuzz/*.c and the seeds that fuzz/run.sh gives it. SECONDS=0 runs just those.

SECONDS		?= 60
FUZZERS		:= $(or $(ONLY),perf_data recording branch_trace core proc_text jit_map \
		   zstd_sections python go go_table java node)
FUZZ_PROGRAMS	:= $(patsubst fuzz/%.c,$(OUT)/sanitized/fuzz-%,$(wildcard fuzz/*.c))
FUZZ_SEEDERS	:= $(addprefix $(OUT)/tests/,core_file history_trace kept_names perf_off_cpu \
		   perfdata_reader report_recording report_switches) $(OUT)/make-recording
FUZZ_CFLAGS	:= -O1 -gline-tables-only -fsanitize=fuzzer-no-link,address,undefined \
		   -fno-sanitize-recover=all -Wno-error

$(OUT)/fuzz-%: $(OUT)/fuzz/%.o $(OUT)/liblbrtool.a
	$(Q)$(CC) $(CFLAGS) -fsanitize=fuzzer -o $@ $^ $(LIBS)

fuzz: $(FUZZ_SEEDERS)
	$(Q)$(MAKE) --no-print-directory O=$(OUT)/sanitized CC=clang CFLAGS='$(FUZZ_CFLAGS)' \
		$(FUZZ_PROGRAMS)
	$(Q)fuzz/run.sh $(OUT) $(SECONDS) $(FUZZERS)

.PHONY: fuzz
.SECONDARY: $(patsubst %.c,$(OUT)/%.o,$(wildcard fuzz/*.c))

-include $(wildcard $(OUT)/fuzz/*.d)
