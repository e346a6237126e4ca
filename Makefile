# SPDX-License-Identifier: GPL-2.0
# The front door. The work is done by scripts/; "make help" lists the targets.

.DEFAULT_GOAL := help
MAKEFLAGS += --no-print-directory
.NOTPARALLEL:

PREFIX ?= /usr/local
DIST ?= dist
SECONDS ?= 600
LINUX ?= 6.12
need := scripts/install-packages
MAINLINE_SUITES := mainline selftests-skylake selftests-models selftests-options selftests-safety \
	selftests-trace real-stacks recipes perf-blocked-time perf-call-chains \
	perf-inject-crafted record-bpf-lbr series

.PHONY: help demo test lint bench stress upstream-tests runtime-versions ports fuzz
.PHONY: lbrtool static install deb patches apply portability clean

help: ## list the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-15s %s\n", $$1, $$2 }' Makefile

demo: ## install, build, boot, block a program and show where
	@$(need) tool rig demo
	@tools/testing/demo/demo

test: ## lint and all test suites; ONLY=NAME for one suite
	@$(need) tool rig test lint cross
	@scripts/run-tests $(ONLY)

lint: ## checkpatch, sparse, W=1, clang-tidy, shellcheck and the manual
	@$(need) tool rig test lint
	@scripts/lint

bench: ## each figure beside its peer's; ONLY=NAME for one benchmark
	@$(need) tool rig test bench
	@scripts/run-benchmarks $(ONLY)

stress: ## everything at once, on the debug kernel
	@$(need) tool rig test
	@tools/testing/kernel/stress

upstream-tests: ## Linux's own perf and proc tests, on the stock and the patched kernel
	@$(need) tool rig test
	@tools/testing/upstream/compare

runtime-versions: ## the readers of language runtimes, on the versions that Debian lacks
	@$(need) tool rig test
	@LBR_TEST_VERSIONS=1 scripts/run-tests $(patsubst %.test.sh,%,$(notdir \
		$(wildcard tools/testing/runtimes/*.test.sh)))

ports: ## more suites on the newest Linux, and language runtimes on arm64
	@$(need) tool rig test cross
	@LBR_TEST_MAINLINE=1 scripts/run-tests $(MAINLINE_SUITES)
	@LBR_TEST_VERSIONS=1 scripts/run-tests arm64

fuzz: ## each of lbrtool's parsers for 10 minutes, or for SECONDS
	@$(need) tool rig test
	@$(MAKE) -C tools/lbrtool fuzz SECONDS=$(SECONDS)

lbrtool: ## only tools/lbrtool/lbrtool; needs no kernel source and no QEMU
	@$(need) tool
	@$(MAKE) -C tools/lbrtool

static: ## lbrtool as one file for x86-64 and one for arm64, in DIST (dist)
	@$(need) tool cross
	@for arch in x86_64 arm64; do \
		scripts/build static-$$arch && \
		install -D -v "$$(scripts/cache-path static-$$arch)" '$(DIST)'/lbrtool-$$arch || exit; \
	done

install: lbrtool ## install lbrtool; takes PREFIX (/usr/local) and DESTDIR
	@$(MAKE) -C tools/lbrtool install PREFIX='$(PREFIX)' DESTDIR='$(abspath $(DESTDIR))'

deb: lbrtool ## a Debian package of lbrtool, in DIST (dist)
	@scripts/make-deb '$(DIST)'

patches: ## the whole work for "git am", in DIST/patches; LINUX=mainline or 6.12
	@$(need) rig
	@scripts/make-patches '$(DIST)/patches' '$(LINUX)'

apply: ## add the work to the source of Linux 6.12 or 7.3 in TREE
	@scripts/apply '$(TREE)'

portability: ## build other configurations, and each step of the series; takes LINUX
	@$(need) rig cross
	@LBR_LINUX='$(LINUX)' scripts/check-portability $(ONLY)

clean: ## remove what was built in the checkout; the cache stays
	@$(MAKE) -C tools/lbrtool clean
	@rm -rf dist
