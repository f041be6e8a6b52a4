"""Waits in known ways, and prints how many seconds each took, as JSON."""

import json
import os
import threading
import time

took = {}


def nap():
    time.sleep(0.6)


def want_lock(lock):
    with lock:
        pass


def read_pipe(end):
    os.read(end, 1)


def await_event(event):
    event.wait()


def hog():
    """Two of these take turns with the GIL."""
    until = time.thread_time() + 0.15
    while time.thread_time() < until:
        pass


def timed(function, *arguments):
    started = time.monotonic()
    function(*arguments)
    took[function.__name__] = time.monotonic() - started


def main():
    time.sleep(0.5)
    lock, event, (read_end, write_end) = threading.Lock(), threading.Event(), os.pipe()
    lock.acquire()
    jobs = [(nap,), (want_lock, lock), (read_pipe, read_end), (await_event, event)]
    threads = [threading.Thread(target=timed, args=job) for job in jobs]
    for thread in threads:
        thread.start()
    time.sleep(0.3)
    os.write(write_end, b"x")
    time.sleep(0.1)
    lock.release()
    event.set()
    for thread in threads:
        thread.join()

    hogs = [threading.Thread(target=hog) for _ in range(2)]
    for thread in hogs:
        thread.start()
    for thread in hogs:
        thread.join()
    print(json.dumps(took))


main()
