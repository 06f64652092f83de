"""Noticing a process that ignores SIGCHLD: the kernel then discards what its children used.

A seccomp filter pauses each call that sets an action for that signal, until the supervisor has
read the action. That takes time, and a signal can fail the call, so no measured sample is watched.

A would-be winner gets one more sample instead, if CPU time or memory is read. That misses a program
that behaves when watched, 32-bit programs and nested PID namespaces. The numbers for AArch64 have
not been run.
"""

import fcntl
import os
import signal
import struct
import sys

assert sys.platform == "linux"

from ctypes import addressof, create_string_buffer

from improvement.process.libc import syscall

# The audit name of the machine, and its numbers for seccomp and rt_sigaction.
MACHINES = {"x86_64": (0xC000003E, 317, 13), "aarch64": (0xC00000B7, 277, 134)}
SET_FILTER, KEEP_SPECULATION, NEW_LISTENER = 1, 4, 8
LOAD, JUMP_IF_EQUAL, RETURN = 0x20, 0x15, 0x06
NOTIFY, ALLOW, CONTINUE = 0x7FC00000, 0x7FFF0000, 1
RECEIVE, SEND = 0xC0502100, 0xC0182101
CALL = struct.Struct("QI28xQ32x")  # its id, the thread, and the address of the new action
SA_NOCLDWAIT = 2


def listen() -> int | None:
    """Filters this process and all that it starts. None where the system has no such filter."""
    if sys.maxsize < 1 << 32 or os.uname().machine not in MACHINES:
        return None
    machine, seccomp, sigaction = MACHINES[os.uname().machine]
    wanted = {4: machine, 0: sigaction, 16: signal.SIGCHLD}  # by offset in seccomp_data
    steps = []
    for to_come, (offset, value) in zip((2, 1, 0), wanted.items(), strict=True):
        steps += [(LOAD, 0, 0, offset), (JUMP_IF_EQUAL, 0, 2 * to_come + 1, value)]
    steps += [(RETURN, 0, 0, NOTIFY), (RETURN, 0, 0, ALLOW)]
    code = create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), addressof(code))
    try:
        return syscall("seccomp", seccomp, SET_FILTER, KEEP_SPECULATION | NEW_LISTENER, program)
    except OSError:  # a container may have the one listener that a process is allowed
        return None


def discards_usage(listener: int) -> bool:
    """Answers the call that is waiting; says whether it has the kernel discard children's usage."""
    try:
        call, thread, action = CALL.unpack(fcntl.ioctl(listener, RECEIVE, bytes(CALL.size)))
        discards = bool(action) and _discards(thread, action)
        fcntl.ioctl(listener, SEND, struct.pack("QqiI", call, 0, 0, CONTINUE))
    except (FileNotFoundError, InterruptedError):  # a signal came first; the call was not made
        return False
    return discards


def _discards(thread: int, action: int) -> bool:
    try:
        with open(f"/proc/{thread}/mem", "rb", buffering=0) as memory:
            handler, flags = struct.unpack("QQ", os.pread(memory.fileno(), 16, action))
    except (OSError, OverflowError, struct.error):
        return True  # it hides its memory, so it may
    return bool(handler == signal.SIG_IGN or flags & SA_NOCLDWAIT)
