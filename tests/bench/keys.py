"""keys.py ROUNDS KEYS COMMAND...: how soon a program in a terminal answers.

For each of the comma-separated keys, it prints the median milliseconds from
the key to the last byte of the answer, and the key. The program is started
afresh for each round.
"""
import fcntl
import os
import pty
import select
import statistics
import struct
import sys
import termios
import time

NAMED = {"Enter": "\r", "Esc": "\033", "Down": "\033OB", "Up": "\033OA",
         "End": "\033OF", "Home": "\033OH", "PgDn": "\033[6~"}
QUIET = 0.25


def last_byte(terminal, patience):
    """When the output ended, or None if there was none."""
    last = None
    while select.select([terminal], [], [], patience)[0]:
        # A word that it is busy is not yet the answer.
        busy = b"Disassembling" in os.read(terminal, 1 << 16)
        patience = 1 if busy else QUIET
        last = time.perf_counter()
    return last


def one_round(keys, command):
    pid, terminal = pty.fork()
    if not pid:
        fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("4H", 50, 160, 0, 0))
        os.environ.update(TERM="xterm-256color", LC_ALL="C.UTF-8")
        os.execvp(command[0], command)
    seen = b""
    while b"q quit" not in seen:
        seen += os.read(terminal, 1 << 16)
    last_byte(terminal, QUIET)
    for key in keys:
        start = time.perf_counter()
        os.write(terminal, NAMED.get(key, key).encode())
        end = last_byte(terminal, 5)
        if not end:
            sys.exit(f"nothing came of the key {key}")
        yield 1000 * (end - start)
    os.write(terminal, b"q")
    os.waitpid(pid, 0)
    os.close(terminal)


keys = sys.argv[2].split(",")
rounds = [list(one_round(keys, sys.argv[3:])) for _ in range(int(sys.argv[1]))]
for key, times in zip(keys, zip(*rounds)):
    print(f"{statistics.median(times):.1f} {key}")
