"""pythonic.py SCENARIO SECONDS: Python whose stacks the tests know."""
import itertools
import os
import sys
import time
import zlib

SECONDS = float(sys.argv[2])
DATA = bytes(range(256)) * 64


def rounds():
    """Random lengths, so that no sampling period can keep step."""
    seed = 1
    # On a busy machine, a thread that keeps asking for its CPU time may never
    # run at a tick, and so get no timer samples.
    while (left := SECONDS - time.thread_time()) > 0:
        until = time.monotonic() + left
        while time.monotonic() < until:
            seed = seed * 48271 % 2147483647
            yield 100 + seed % 1000


def heavy(steps):
    for _ in itertools.repeat(None, steps): pass  # noqa: E701 heavy's line


class Größe:
    def 軽い(self, steps):
        for _ in itertools.repeat(None, steps): pass  # noqa: E701


def split():
    for steps in rounds():
        heavy(30 * steps)
        Größe().軽い(10 * steps)


def by_crc():
    zlib.crc32(DATA)


def by_adler():
    zlib.adler32(DATA)


def pairs():
    """Each calls its own native function, and they change every few us."""
    for _ in rounds():
        by_crc()
        by_adler()


def compare(left, right):
    heavy(2000)
    return 0


def callback():
    import ctypes
    kind = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
    for _ in rounds():
        ctypes.CDLL(None).qsort((ctypes.c_int * 8)(), 8, 4, kind(compare))


def descend(depth):
    """It calls itself through C, so each level has native frames too."""
    return list(map(descend, [depth - 1])) if depth > 1 else split()


def deep():
    descend(200)


def in_thread():
    split()


def in_child():
    split()
    os._exit(0)


def family():
    import threading
    child = os.fork() or in_child()
    thread = threading.Thread(target=in_thread)
    thread.start()
    thread.join()
    os.waitpid(child, 0)


def short_nap():
    time.sleep(0.002)


def long_nap():
    time.sleep(0.006)


def naps():
    for _ in range(int(SECONDS / 0.008)):
        short_nap()
        long_nap()


def stuck():
    open("ready", "w").close()
    time.sleep(SECONDS)


def served():
    open("ready", "w").close()
    split()


def generated():
    """Code is freed, and code of another name takes its address."""
    for number, _ in enumerate(rounds()):
        name = ("crc", "adler")[number % 2]
        space = {}
        exec(f"def make_{name}(work):\n for _ in 'abcdefgh': work()", space)
        space.pop(f"make_{name}")((by_crc, by_adler)[number % 2])


def eponym():
    space = {"split": split}
    exec(compile("def work(): split()", "work", "exec"), space)
    space["work"]()


def nested():
    """The main interpreter calls another, in the same thread."""
    name = "_interpreters" if sys.version_info >= (3, 13) else \
        "_xxsubinterpreters"
    module = __import__(name)
    module.run_string(module.create(), f"""import time
def inner():
    while time.thread_time() < {SECONDS}: sum(range(999999))
inner()""")


def namesakes():
    twins = [lambda: sum(range(30000))]

    # Both are called <lambda>.
    twins += [lambda: sum(range(10000))]
    for _ in rounds():
        for twin in twins:
            twin()


def touch(pages):
    for at in range(0, len(pages), 4096):
        pages[at] = 1  # touch's line


def faults():
    import mmap
    for _ in range(100):
        touch(mmap.mmap(-1, 40 * 4096))
        heavy(20000)


# On a busy machine, pmutool may take this long to see that it is Python.
time.sleep(0.1)
globals()[sys.argv[1]]()
