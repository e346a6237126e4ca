# SPDX-License-Identifier: GPL-2.0
"""One thread, then another, sleeps briefly in two functions by turns, with one native stack."""
import threading
import time


def even():
    time.sleep(*[0.01])


def odd():
    time.sleep(*[0.01])


def take_turns():
    for _ in range(20):
        even()
        odd()


# The recorder has to find the process first.
time.sleep(5)
other = threading.Thread(target=take_turns)
other.start()
other.join()
take_turns()
time.sleep(1)
