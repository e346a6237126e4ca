# SPDX-License-Identifier: GPL-2.0
"""Three threads take turns at a lock, while a pool and a consumer wait for work."""
import concurrent.futures
import queue
import threading
import time

lock = threading.Lock()


def checkout():
    with lock:
        time.sleep(0.05)


def serve():
    for _ in range(10):
        checkout()
        time.sleep(0.01)


def consume(orders):
    while orders.get():
        pass


# The recorder has to find the process first.
time.sleep(5)
with concurrent.futures.ThreadPoolExecutor(4) as pool:
    orders = queue.Queue()
    pool.submit(consume, orders)
    for server in [pool.submit(serve) for _ in range(3)]:
        server.result()
        orders.put(True)
        time.sleep(0.1)
    orders.put(False)
