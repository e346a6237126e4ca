# SPDX-License-Identifier: GPL-2.0
"""Python programs that hang. Usage: server.py servers | gil | busy | threads COUNT

On SIGUSR1 it prints Python's own account of its threads and tasks, and then "dumped".
"""
import asyncio
import ctypes
import functools
import http.server
import signal
import socket
import sys
import threading
import time
import traceback

never = threading.Event()
arrived = threading.Semaphore(0)
loop = None


def hang():
    arrived.release()
    never.wait()


def start(name, target, *args):
    thread = threading.Thread(name=name, target=target, args=args, daemon=True)
    thread.start()
    return thread


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        sorted([1], key=lambda _: hang())


class Connection:
    def __init__(self, blocks):
        if blocks:
            hang()


def construct():
    # The loop is long enough for the interpreter to specialize the call.
    for count in range(2000):
        Connection(count == 1999)


def rows():
    yield hang()


def größe_𐐀():
    for _ in rows():
        pass


def 读(depth):
    return 读(depth - 1) if depth else max(
        [1],

        key=lambda _: hang())


async def read_request(reader):
    arrived.release()
    await reader.readline()


async def serve_client(reader, writer):
    await read_request(reader)


async def take(queue):
    for _ in range(2):
        async with asyncio.Lock():
            await queue.get()


async def serve(listener):
    global loop
    loop = asyncio.get_running_loop()
    await asyncio.start_server(serve_client, sock=listener)
    await asyncio.create_task(asyncio.sleep(0))
    await asyncio.create_task(take(asyncio.Queue()), name="taker")


def servers():
    web = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    listener = socket.create_server(("127.0.0.1", 0))
    start("web", web.serve_forever, 3600)
    start("loop", asyncio.run, serve(listener))
    clients = [socket.create_connection(listener.getsockname()) for _ in range(2)]
    for _ in range(3):
        clients.append(socket.create_connection(web.server_address))
        clients[-1].sendall(b"GET / HTTP/1.0\r\n\r\n")
    # Reading __dict__ changes where an object keeps its attributes.
    vars(start("builder", construct))
    start("näme-名-😀", größe_𐐀)
    start("<b>\033[31m", 读, 300)
    far = compile("\n" * 5000 + "hang()", "far.py", "exec")
    start("far", exec, far, globals())
    for _ in range(9):
        arrived.acquire()
    return clients


def gil():
    """One thread has a mutex and wants the GIL. The other has the GIL and wants the mutex."""
    mutex = ctypes.create_string_buffer(64)

    def wants_mutex():
        arrived.acquire()
        ctypes.PyDLL(None).pthread_mutex_lock(mutex)

    ctypes.CDLL(None).pthread_mutex_lock(mutex)
    start("holder", wants_mutex)
    print("ready", flush=True)
    arrived.release()
    while True:
        time.sleep(0.001)


def a3(pause):
    pause()


def a2(pause):
    a3(pause)


def a1(pause):
    a2(pause)


def b2(pause):
    pause()


def b1(pause):
    b2(pause)


def churn(pause):
    while True:
        a1(pause)
        b1(pause)


def busy():
    def spawn():
        while True:
            start("short", time.sleep, 0.001).join()

    start("churn", churn, int)
    start("churn", churn, functools.partial(time.sleep, 0.0005))
    start("spawner", spawn)


def threads(count):
    for number in range(int(count)):
        start(f"worker-{number}", 读, 10)
        arrived.acquire()


def describe(frames):
    return " < ".join(f"{frame.f_code.co_name} {frame.f_code.co_filename}:{frame.f_lineno}"
                      for frame in frames)


def awaited_frames(coroutine):
    while hasattr(coroutine, "cr_frame"):
        yield coroutine.cr_frame
        coroutine = coroutine.cr_await


def dumper():
    while signal.sigwait({signal.SIGUSR1}):
        innermost = sys._current_frames()
        for thread in threading.enumerate():
            frames = [frame for frame, _ in traceback.walk_stack(innermost[thread.ident])]
            print("thread", thread.name, describe(frames), sep="\t")
        for task in asyncio.all_tasks(loop):
            frames = list(awaited_frames(task.get_coro()))[::-1]
            print("task", task.get_name(), describe(frames), sep="\t")
        print("dumped", flush=True)


sys.stdout.reconfigure(encoding="utf-8")
signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR1})
kept = globals()[sys.argv[1]](*sys.argv[2:])
start("dumper", dumper)
print("ready", flush=True)
never.wait()
