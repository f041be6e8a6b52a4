"""Burns CPU in threads, a generator, coroutines, a forked child and functions that are made and freed."""

import asyncio
import multiprocessing
import threading
import time


def burn(seconds=0.06):
    until = time.thread_time() + seconds
    while time.thread_time() < until:
        sum(range(2000))


def produce():
    for _ in range(4):
        yield burn(0.015)


def consume():
    return list(produce())


async def fetch():
    await asyncio.sleep(0)
    burn()


async def handle():
    await fetch()


class Größe:
    def __init__(self):
        burn(0.015)


def construct():
    for _ in range(4):
        Größe()


def in_thread():
    burn()
    time.sleep(0.3)  # its name is read from outside, while it lives


def in_child():
    burn()
    time.sleep(0.1)


def main():
    burn(0.2)
    threads = [threading.Thread(target=in_thread, name=name) for name in ("pricing worker number one", "λ-worker")]
    vars(threads[1])  # gives it a dict, in place of inline values
    child = multiprocessing.get_context("fork").Process(target=in_child)
    for each in (child, *threads):
        each.start()
    consume()
    construct()
    asyncio.run(handle())
    for each in (child, *threads):
        each.join()


if __name__ == "__main__":
    main()
