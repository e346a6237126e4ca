# SPDX-License-Identifier: GPL-2.0
#
# make build/lbrtool-static: one file that needs no shared library. LDFLAGS must lead to a
# libZydis.a, which Debian does not have; "make static" at the top builds one.

# Linked first, these take the place of the library's own.
STATIC_OBJS	:= $(OUT)/static/substitutes.o $(OUT)/$(PT_MISSING:.c=.o)

$(OUT)/lbrtool-static: $(OUT)/cmd/main.o $(OUT)/liblbrtool.a $(STATIC_OBJS)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -static -s -Wl,--wrap=dlopen,--wrap=iconv_open -o $@ \
		$< $(STATIC_OBJS) $(OUT)/liblbrtool.a $(filter-out $(PT_LIBS),$(LIBS)) \
		-lelf -llzma -lbz2 -lz

-include $(STATIC_OBJS:.o=.d)
