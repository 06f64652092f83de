"""A Job Object: a command and all its descendants, which die when the runner's handle closes.

Work handed to a service, such as WSL, Docker or the Task Scheduler, is outside the job.
"""

import ctypes
import struct
import sys
import time
from ctypes import byref, c_size_t, sizeof
from typing import Any

assert sys.platform == "win32"

from improvement.process import limits

HANDLE, DWORD = ctypes.c_void_p, ctypes.c_uint32
ACCOUNTING_CLASS, LIMITS_CLASS = 1, 9
LIMIT_PROCESSES = 8
DIE_ON_UNHANDLED_EXCEPTION, KILL_ON_JOB_CLOSE = 0x400, 0x2000  # a crash opens no dialog
ATTRIBUTE_HANDLE_LIST, ATTRIBUTE_JOB_LIST = 0x20002, 0x2000D
USE_STD_HANDLES = 0x100
# In a group of its own a command does not get Ctrl-C, and so cannot seem to have failed by itself.
SUSPENDED, NEW_PROCESS_GROUP, UNICODE_ENVIRONMENT, EXTENDED_STARTUPINFO = 4, 0x200, 0x400, 0x80000
TICKS_A_SECOND = 10**7

kernel32 = ctypes.WinDLL("kernel32", use_last_error=True)
kernel32.CreateJobObjectW.restype = HANDLE


class Limits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION"""

    _fields_ = (
        ("time_limits", ctypes.c_int64 * 2),
        ("flags", DWORD),
        ("working_set_limits", c_size_t * 2),
        ("process_limit", DWORD),
        ("affinity", c_size_t),
        ("classes", DWORD * 2),
        ("io_counters", ctypes.c_uint64 * 6),
        ("memory_limits", c_size_t * 2),
        ("peak_process_memory", c_size_t),
        ("peak_job_memory", c_size_t),
    )


class Accounting(ctypes.Structure):
    """JOBOBJECT_BASIC_ACCOUNTING_INFORMATION"""

    _fields_ = (
        ("user_ticks", ctypes.c_int64),
        ("kernel_ticks", ctypes.c_int64),
        ("period_ticks", ctypes.c_int64 * 2),
        ("page_faults", DWORD),
        ("total_processes", DWORD),
        ("active_processes", DWORD),
        ("terminated_processes", DWORD),
    )


class Startup(ctypes.Structure):
    """STARTUPINFOEXW"""

    _fields_ = (
        ("size", DWORD),
        ("names", ctypes.c_wchar_p * 3),
        ("window", DWORD * 7),
        ("flags", DWORD),
        ("show", ctypes.c_uint16 * 2),
        ("reserved", ctypes.c_void_p),
        ("standard_handles", HANDLE * 3),
        ("attributes", ctypes.c_void_p),
    )


class MemoryStatus(ctypes.Structure):
    """MEMORYSTATUSEX"""

    _fields_ = (
        ("size", DWORD),
        ("load", DWORD),
        ("physical", ctypes.c_uint64),
        ("free_physical", ctypes.c_uint64),
        ("committable", ctypes.c_uint64),
        ("free_committable", ctypes.c_uint64),
        ("address_space", ctypes.c_uint64 * 3),
    )


def system_folder() -> str:
    path = ctypes.create_unicode_buffer(260)
    _checked(kernel32.GetSystemDirectoryW(path, len(path)))
    return str(path.value)


class Job(limits.Meter):
    def __init__(self) -> None:
        self._handle = HANDLE(_checked(kernel32.CreateJobObjectW(None, None)))
        self._thread = HANDLE()
        self.process = 0
        flags = KILL_ON_JOB_CLOSE | DIE_ON_UNHANDLED_EXCEPTION | LIMIT_PROCESSES
        wanted = Limits(flags=flags, process_limit=2 * limits.MOST_PROCESSES)  # between two looks
        set_limits = kernel32.SetInformationJobObject
        _checked(set_limits(self._handle, LIMITS_CLASS, byref(wanted), sizeof(wanted)))

    def create(self, program: str, line: str, env: str, cwd: str, standard: list[int]) -> None:
        """The process is born in the job, so no kill of the runner can come between the two."""
        handles = (HANDLE * 3)(*standard)
        size = c_size_t()
        kernel32.InitializeProcThreadAttributeList(None, 2, 0, byref(size))
        attributes = ctypes.create_string_buffer(size.value)
        _checked(kernel32.InitializeProcThreadAttributeList(attributes, 2, 0, byref(size)))
        try:
            _set_attribute(attributes, ATTRIBUTE_HANDLE_LIST, handles)
            _set_attribute(attributes, ATTRIBUTE_JOB_LIST, self._handle)
            startup = Startup(
                size=sizeof(Startup),
                flags=USE_STD_HANDLES,
                standard_handles=handles,
                attributes=ctypes.addressof(attributes),
            )
            flags = SUSPENDED | NEW_PROCESS_GROUP | UNICODE_ENVIRONMENT | EXTENDED_STARTUPINFO
            created = ctypes.create_string_buffer(struct.calcsize("PPII"))  # PROCESS_INFORMATION
            how = (_wide(line), None, None, True, flags, _wide(env), cwd, byref(startup), created)
            _checked(kernel32.CreateProcessW(program, *how))
        finally:
            kernel32.DeleteProcThreadAttributeList(attributes)
        self.process, self._thread.value = struct.unpack_from("PP", created)

    def resume(self) -> None:
        _checked(kernel32.ResumeThread(self._thread) != -1)

    def end(self) -> None:
        """Returns once every process is dead."""
        for handle in (self._thread.value, self.process):
            if handle:
                kernel32.CloseHandle(HANDLE(handle))
        self._thread.value, self.process = None, 0
        while self._query(ACCOUNTING_CLASS, Accounting()).active_processes:
            _checked(kernel32.TerminateJobObject(self._handle, 1))
            time.sleep(0.001)

    def usage(self) -> tuple[float, int]:
        """All the processes' CPU seconds, and the most memory that they had committed together."""
        used = self._query(ACCOUNTING_CLASS, Accounting())
        return (used.user_ticks + used.kernel_ticks) / TICKS_A_SECOND, self.memory()

    def machine_memory(self) -> limits.Supply:
        status = MemoryStatus(size=sizeof(MemoryStatus))
        _checked(kernel32.GlobalMemoryStatusEx(byref(status)))
        return limits.Supply(status.physical, min(status.free_physical, status.free_committable))

    def memory(self) -> int:
        return int(self._query(LIMITS_CLASS, Limits()).peak_job_memory)

    def look(self) -> str | None:
        count = self._query(ACCOUNTING_CLASS, Accounting()).active_processes
        return limits.too_many(count, limits.MOST_PROCESSES, "processes")

    def close(self) -> None:
        try:
            self.end()
        finally:
            kernel32.CloseHandle(self._handle)

    def _query(self, kind: int, answer: ctypes.Structure) -> Any:
        query = kernel32.QueryInformationJobObject
        _checked(query(self._handle, kind, byref(answer), sizeof(answer), None))
        return answer


def _set_attribute(attributes: object, name: int, value: Any) -> None:
    where = (c_size_t(name), byref(value), c_size_t(sizeof(value)))
    _checked(kernel32.UpdateProcThreadAttribute(attributes, 0, *where, None, None))


def _wide(text: str) -> object:
    return ctypes.create_unicode_buffer(text)


def _checked(result: int) -> int:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result
