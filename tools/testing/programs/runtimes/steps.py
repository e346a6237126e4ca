# SPDX-License-Identifier: GPL-2.0
"""Sleeps once in each of six functions, with the same native stack, and briefly in between."""
import time


def nap(seconds):
    # Python does not specialise a call with *arguments, so its native stack stays the same.
    time.sleep(*[seconds])


for number in range(6):
    exec(compile(f"def step{number}(): nap(1.5)\nstep{number}()", "step.py", "exec"))
    for _ in range(5):
        nap(0.001)
