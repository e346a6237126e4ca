#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Compare the kernel's call stacks with a DWARF unwind of the same moment.

usage: judge.py samples PERF FILE
       judge.py texts FILE

In the first form, FILE has sched_switch samples with both a branch stack and a copy of
the user stack. In the second it has, for each thread, its lbr_stack file and then what
eu-stack printed.

For the sleeps, and then for the other switches, this prints how many are

  whole     the same frames as DWARF's, out to the thread's first function
  short     true as far as they go, and marked as short
  false     any other: a wrong frame, or a missing one with no mark
  unjudged  true as far as DWARF goes, which stops early or comes to code with no table

It also prints one example of each kind of false stack, and of short sleep.
"""
import os
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import zip_longest

SWITCH = re.compile(r"^(?P<comm>.*?) +\d+ +.*\] (?P<state>\S+) ==> ")
UNWOUND = re.compile(r"^\t *(?P<address>[0-9a-f]+) (?P<name>.*) "
                     r"\((?P<file>.*?)(?:\+0x(?P<offset>[0-9a-f]+))?\)$")
KEPT_FROM = re.compile(r"0x([0-9a-f]+) ?(?:\([^()]*\))?/0x")
FIRST_FUNCTION = re.compile(r"^(_start|_dl_start_user|(__GI_)?_*clone3?)\b")
VDSO = re.compile(r"^\[vdso\]$|/perf-vdso\.so-")
# mov $15, %rax; syscall
SIGRETURN = bytes.fromhex("48c7c00f0000000f05")
KERNEL = 1 << 63
LONGEST_CALL = 15


@cache
def described_code(path: str) -> list[range]:
    """The offsets in an ELF file that its unwind tables cover."""
    text = subprocess.run(["readelf", "--wide", "--segments", "--debug-dump=frames,no-follow-links",
                           path], check=True, capture_output=True, text=True).stdout
    offset, address = re.findall(r"LOAD +(\w+) (\w+) .* R E ", text)[0]
    bias = int(address, 16) - int(offset, 16)
    return [range(int(start, 16) - bias, int(end, 16) - bias)
            for start, end in re.findall(r" FDE .* pc=(\w+)\.\.(\w+)", text)]


def lacks_table(path: str, offset: int) -> bool:
    """As _init and _fini do. perf then guesses its way out by frame pointers."""
    return os.path.isfile(path) and not any(offset in code for code in described_code(path))


@cache
def returns_from_signal(path: str, offset: int) -> bool:
    """Go's restorer has no name at perf's address, which is one before the return address."""
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return os.pread(file.fileno(), len(SIGRETURN), offset + 1) == SIGRETURN


@dataclass
class Sample:
    comm: str
    state: str
    unwound: list[tuple[int, str]] = field(default_factory=list)
    kept: list[int] = field(default_factory=list)
    places: list[tuple[str, int]] = field(default_factory=list)

    def callers(self) -> list[int]:
        """DWARF has a frame for the return from a signal handler, and the kernel does not."""
        frames = zip_longest(self.unwound[1:], self.places[1:], fillvalue=("", 0))
        return [address for (address, name), place in frames
                if name != "__restore_rt" and not returns_from_signal(*place)]

    def calls(self) -> list[int]:
        """Without the entry that stands for an empty stack, and the one that ends a short one."""
        if self.unwound and [a for a in self.kept if a] == [self.unwound[0][0]]:
            return []
        return [address for address in self.kept if address]

    def agreed(self) -> int:
        """How many of the innermost calls both have."""
        same = [-1 <= caller - call < LONGEST_CALL
                for call, caller in zip(self.calls(), self.callers())]
        return [*same, False].index(False)

    def reaches_first_function(self) -> bool:
        """A stripped program's first function has no name, but the one that it calls has."""
        names = [name for _, name in self.unwound[-2:]]
        return len(names) == 2 and bool(FIRST_FUNCTION.match(names[1]) or
                                        names[0].startswith("__libc_start_main"))

    def verdict(self) -> str:
        # perf does not have the guest's vDSO, and unwinds with the table of the host's.
        if any(VDSO.search(path) for path, _ in self.places):
            return "unjudged"
        verdict = self.compare()
        if verdict == "false" and any(
                lacks_table(*place) for place in self.places[:self.agreed() + 1]):
            return "unjudged"
        return verdict

    def compare(self) -> str:
        calls, callers = self.calls(), self.callers()
        says_short = self.kept[-1:] == [0]
        if self.agreed() < min(len(calls), len(callers)):
            return "false"
        if len(calls) < len(callers):
            return "short" if says_short else "false"
        if not self.reaches_first_function():
            return "short" if says_short and len(calls) == len(callers) else "unjudged"
        if len(calls) > len(callers):
            return "false"
        return "short" if says_short else "whole"


def read_samples(perf: str, path: str) -> Iterator[Sample]:
    command = [perf, "script", "--force", "--input", path, "--no-inline", "--max-stack=1024",
               "--fields", "comm,tid,trace,ip,sym,dso,dsoff,brstack"]
    text = subprocess.run(command, check=True, capture_output=True, text=True,
                          errors="replace").stdout
    sample = None
    for line in text.splitlines():
        if switch := SWITCH.match(line):
            if sample:
                yield sample
            sample = Sample(switch["comm"].strip(), switch["state"])
        elif sample and (frame := UNWOUND.match(line)):
            if int(frame["address"], 16) < KERNEL:
                sample.unwound.append((int(frame["address"], 16), frame["name"]))
                sample.places.append((frame["file"], int(frame["offset"] or "0", 16)))
        elif sample:
            sample.kept += [int(address, 16) for address in KEPT_FROM.findall(line)]
    if sample:
        yield sample


def read_texts(path: str) -> Iterator[Sample]:
    with open(path, errors="replace") as file:
        threads = file.read().split("status:")[1:]
    for text in threads:
        unwound = re.findall(r"^#\d+ +0x(\w+) ?([^-\n]*)$", text, re.M)
        kept = re.findall(r"^#\d+ 0x(\w+) -> ", text, re.M)
        yield Sample("cat", "S", [(int(address, 16), name) for address, name in unwound],
                     [int(address, 16) for address in kept] +
                     ([] if "\nflags:\t-\n" in text else [0]))


def explain(sample: Sample, verdict: str) -> None:
    print(f"# {verdict}: {sample.comm}, state {sample.state}")
    calls = [0] + sample.kept
    for depth in range(max(len(sample.unwound), len(calls))):
        address, name = sample.unwound[depth] if depth < len(sample.unwound) else (0, "")
        kept = f"{calls[depth]:x}" if 0 < depth < len(calls) else ""
        path, offset = sample.places[depth] if depth < len(sample.places) else ("", 0)
        print(f"#   {kept:>12} {address:12x} {name[:60]} {path}+{offset:#x}")


def main() -> None:
    read = read_samples if sys.argv[1] == "samples" else read_texts
    counts: dict[str, Counter[str]] = {"sleeps": Counter(), "others": Counter()}
    explained: set[tuple[object, ...]] = set()
    for sample in read(*sys.argv[2:]):
        verdict = sample.verdict()
        counts["sleeps" if sample.state == "S" else "others"][verdict] += 1
        kind = (verdict, sample.comm, *[n for _, n in sample.unwound[len(sample.calls()):]][:1])
        if kind not in explained and (
                verdict == "false" or (verdict == "short" and sample.state == "S")):
            explained.add(kind)
            explain(sample, verdict)
    for name, count in counts.items():
        print(name, *(f"{verdict} {count[verdict]}"
                      for verdict in ("whole", "short", "false", "unjudged")))


if __name__ == "__main__":
    main()
