"""Executing a program from a process that holds next to no memory.

Linux starts a program's peak memory at that of the process which executes it, and a fork of Python
holds several megabytes. Python cannot drop its own memory and go on. So the last steps are a list
of calls to the C library, which `makecontext` links to run one after another without Python.

That needs the 64-bit GNU C library, which Alpine lacks, and a writable /proc. Without them, no
decision rests on `peak_rss_bytes`.
"""

import ctypes
import errno
import mmap
import os
import struct
import sys
import time
from contextlib import suppress
from itertools import accumulate

assert sys.platform == "linux"

CONTEXT_BYTES, STACK_BYTES, ARGUMENT_BYTES, THREAD_BYTES = 8 << 10, 24 << 10, 8 << 20, 32 << 10
MOST_CALLS = 32
CLEAR_REFS = "/proc/self/clear_refs"  # writing 5 there resets the peak to the present size
CONTEXT = struct.Struct("LPPiN")  # how ucontext_t begins: flags, the next context, and a stack
# Places in the scratch memory. The contexts come after the arguments.
CLOCKS, RESET_PEAK, PROGRAM, ARGV = 0, 32, 64, 8192
ENVIRONMENT, CONTEXTS = ARGV + ARGUMENT_BYTES, ARGV + 2 * ARGUMENT_BYTES


class BareExec:
    """Set up once in the supervisor, and used in each of its forks. Needs the GNU C library."""

    def __init__(self, report: int) -> None:
        """`report` gets the two clocks just before the program starts, and errno if it does not."""
        if sys.maxsize < 1 << 32 or not os.confstr("CS_GNU_LIBC_VERSION"):
            raise OSError(errno.ENOSYS, "needs the 64-bit GNU C library")
        self._clear_refs = os.open(CLEAR_REFS, os.O_WRONLY)  # each fork puts its own in its place
        self._libc = libc = ctypes.CDLL("libc.so.6")
        size = CONTEXTS + MOST_CALLS * (CONTEXT_BYTES + STACK_BYTES)
        self._scratch = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
        self._at = at = ctypes.addressof(ctypes.c_char.from_buffer(self._scratch))
        with suppress(OSError):
            self._scratch.madvise(mmap.MADV_NOHUGEPAGE)
        self._scratch[RESET_PEAK] = ord("5")
        error = ctypes.CFUNCTYPE(ctypes.c_void_p)(("__errno_location", libc))()
        thread = error - error % mmap.PAGESIZE
        needed = [(at, at + size), (thread - THREAD_BYTES, thread + 2 * THREAD_BYTES)]
        calls: list[tuple[str, *tuple[int, ...]]] = [
            *(("madvise", *span, mmap.MADV_DONTNEED) for span in _all_memory_but(needed)),
            ("write", self._clear_refs, at + RESET_PEAK, 1),
            ("clock_gettime", time.CLOCK_MONOTONIC, at + CLOCKS),
            ("clock_gettime", time.CLOCK_PROCESS_CPUTIME_ID, at + CLOCKS + 16),
            ("write", report, at + CLOCKS, 32),
            ("execve", at + PROGRAM, at + ARGV, at + ENVIRONMENT),
            ("write", report, error, 4),
            ("_exit", 127),
        ]
        for number, (name, *arguments) in enumerate(calls):
            self._link(CONTEXTS + number * (CONTEXT_BYTES + STACK_BYTES), name, arguments)

    def execute(self, program: str, argv: list[str], env: dict[str, str]) -> None:
        """As `os.execve`, but only bad arguments raise."""
        path = _terminated(program)
        if len(path) > ARGV - PROGRAM:
            raise OSError(errno.ENAMETOOLONG, program)
        self._scratch[PROGRAM : PROGRAM + len(path)] = path
        self._put(ARGV, argv)
        self._put(ENVIRONMENT, [f"{name}={value}" for name, value in env.items()])
        os.dup2(os.open(CLEAR_REFS, os.O_WRONLY), self._clear_refs, inheritable=False)
        self._libc.setcontext(ctypes.c_void_p(self._at + CONTEXTS))

    def _link(self, place: int, function: str, arguments: list[int]) -> None:
        context = self._at + place
        stack = context + CONTEXT_BYTES
        self._libc.getcontext(ctypes.c_void_p(context))
        CONTEXT.pack_into(self._scratch, place, 0, stack + STACK_BYTES, stack, 0, STACK_BYTES)
        words = map(ctypes.c_void_p, arguments)
        self._libc.makecontext(
            ctypes.c_void_p(context), self._libc[function], len(arguments), *words
        )

    def _put(self, place: int, words: list[str]) -> None:
        """An array of pointers that ends in a null one, and then the strings."""
        strings = list(map(_terminated, words))
        first = self._at + place + 8 * (len(strings) + 1)
        *starts, _ = accumulate(map(len, strings), initial=first)
        block = struct.pack(f"{len(starts) + 1}P", *starts, 0) + b"".join(strings)
        if len(block) > ARGUMENT_BYTES:
            raise OSError(errno.E2BIG, "arguments")
        self._scratch[place : place + len(block)] = block


def _terminated(text: str) -> bytes:
    if "\0" in text:
        raise OSError(errno.EINVAL, text)
    return os.fsencode(text) + b"\0"


def _all_memory_but(needed: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Starts and sizes. The C library, its loader and the kernel's own pages are needed too."""
    with open("/proc/self/maps", "rb") as maps:
        for line in maps:
            name = line.split()[-1].rpartition(b"/")[2]
            if name.startswith((b"libc.so", b"libc-2", b"ld-", b"ld64", b"[vdso", b"[vvar")):
                start, end = line.split()[0].split(b"-")
                needed = [*needed, (int(start, 16), int(end, 16))]
    spans, reached = [], 0
    for low, high in sorted(needed):
        if low > reached:
            spans.append((reached, low - reached))
        reached = max(reached, high)
    return spans
