"""Linux calls that Python does not wrap."""

import ctypes
import os

PR_SET_PDEATHSIG, PR_GET_DUMPABLE, PR_SET_DUMPABLE, PR_CAPBSET_DROP = 1, 3, 4, 24
PR_SET_CHILD_SUBREAPER, PR_SET_NO_NEW_PRIVS = 36, 38
AT_FDCWD = -100

libc = ctypes.CDLL(None, use_errno=True)


def checked(result: int, what: str) -> int:
    if result < 0:
        code = ctypes.get_errno()
        raise OSError(code, f"{what}: {os.strerror(code)}")
    return result


def syscall(what: str, *arguments: int | bytes | None) -> int:
    """For calls that libc may not wrap. Those added since Linux 5.1 have one number everywhere."""
    words = (ctypes.c_long(word) if isinstance(word, int) else word for word in arguments)
    return checked(libc.syscall(*words), what)


def prctl(option: int, value: int) -> int:
    return int(libc.prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0))))
