"""Tier `namespaces`. The supervisor is process 1 of new user, PID and network namespaces.

Each side has a mount namespace, built once a round; a command costs only a switch to it.

An overlay would make the reset free, but doubles the time to read small files. Both sides run at
the baseline's own path, so an editable install or an absolute path reaches the side being measured.
The state, the checkouts, the other side and the holdout are hidden, and /tmp is private.
"""

import ctypes
import fcntl
import os
import signal
import struct
import sys
from contextlib import suppress

assert sys.platform == "linux"

from improvement.base import disk
from improvement.base.paths import parents
from improvement.process.command import View
from improvement.process.libc import (
    AT_FDCWD,
    PR_CAPBSET_DROP,
    PR_SET_DUMPABLE,
    checked,
    libc,
    prctl,
    syscall,
)
from improvement.process.linux import LinuxTier
from improvement.process.linux_machine import Machine

NEW_MOUNTS, NEW_IPC, NEW_USER, NEW_PID, NEW_NET = 0x20000, 1 << 27, 1 << 28, 1 << 29, 1 << 30
MS_NOSUID_NODEV, MS_NOEXEC, MS_BIND, MS_REC, MS_PRIVATE = 6, 8, 0x1000, 0x4000, 0x40000
MOUNT_SETATTR, AT_RECURSIVE = 442, 0x8000
SIOCSIFFLAGS, IFF_UP, AF_INET, SOCK_DGRAM = 0x8914, 1, 2, 2
SHARED_MEMORY = "/dev/shm"


class Namespaces(LinuxTier):
    private_folders = (SHARED_MEMORY,)
    shared_folders = ()

    def __init__(self, network: bool) -> None:
        self.machine = Machine()  # a new namespace shows limits of its own
        _start_as_process_one(network)
        super().__init__()
        self.confine()
        self.plain = _current_mounts()
        self.views: dict[str, tuple[View, int, tuple[int, int]]] = {}

    def prepare(self, name: str, view: View) -> None:
        checked(libc.setns(self.plain, NEW_MOUNTS), "setns")
        checked(libc.unshare(NEW_MOUNTS), "unshare")
        _build(view)
        # The folders above the tree can lie in the private /tmp, where a command could swap them.
        above = [os.path.relpath(path, view.at) for path in parents(view.at)]
        self.watches.add(view.at, above)
        self.watches.add(view.at, view.folders)
        if name in self.views:
            os.close(self.views[name][1])
        self.views[name] = view, _current_mounts(), _shared_memory_stamp()

    def before(self, view: str) -> None:
        checked(libc.setns(self.views[view][1], NEW_MOUNTS), "setns")
        if _shared_memory_stamp() != self.views[view][2]:
            self.prepare(view, self.views[view][0])
        checked(libc.unshare(NEW_IPC), "unshare")  # System V segments outlive their processes

    def kill(self, pid: int) -> None:
        assert os.getpid() == 1  # so "every process" means those of this namespace alone
        with suppress(ProcessLookupError):
            os.kill(-1, signal.SIGKILL)


def _start_as_process_one(network: bool) -> None:
    """Also the probe: some systems grant a namespace and then deny mounts in it."""
    maps = {"setgroups": "deny", "uid_map": "{0} {0} 1", "gid_map": "{1} {1} 1"}
    ids = os.geteuid(), os.getegid()
    checked(libc.unshare(NEW_USER | NEW_MOUNTS | NEW_PID | (0 if network else NEW_NET)), "unshare")
    for name, text in maps.items():
        with open(f"/proc/self/{name}", "wb") as file:
            file.write(text.format(*ids).encode())
    if os.fork():
        os.wait()
        os._exit(0)
    _mount(None, "/", None, MS_REC | MS_PRIVATE)
    _mount("proc", "/proc", "proc", MS_NOSUID_NODEV | MS_NOEXEC)
    _mount("/proc/sys", "/proc/sys", None, MS_BIND | MS_REC)
    _set_read_only("/proc/sys", True)
    checked(libc.unshare(NEW_IPC), "unshare")
    if not network:
        fd = checked(libc.socket(AF_INET, SOCK_DGRAM, 0), "socket")
        fcntl.ioctl(fd, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
        os.close(fd)
    # This process keeps its capabilities; whatever it executes gets none, and cannot inspect it.
    capability = 0
    while prctl(PR_CAPBSET_DROP, capability) == 0:
        capability += 1
    checked(prctl(PR_SET_DUMPABLE, 0), "prctl")


def _build(view: View) -> None:
    """Makes everything read-only, then covers and uncovers paths, outermost first."""
    steps = [(path, "hide", "") for path in view.hidden]
    steps += [(SHARED_MEMORY, "fresh", ""), ("/tmp", "write", view.tmp)]
    if os.path.isdir("/var/tmp") and not os.path.islink("/var/tmp"):
        steps.append(("/var/tmp", "write", view.tmp))
    steps += [(path, "write", path) for path in view.writable]
    steps += [(view.at, "write", view.tree)]
    steps += [(place, "read", source) for source, place in view.visible]
    # Opened first, since a later mount may cover the way to a source.
    sources = {source: os.open(source, os.O_PATH) for _, _, source in steps if source}
    _set_read_only("/", True, AT_RECURSIVE)
    _set_read_only("/proc", False)  # programs name their threads there, and CUDA fails otherwise
    covers = []
    for place, action, source in sorted(steps, key=lambda step: step[0].count("/")):
        if source:
            _bind(f"/proc/self/fd/{sources[source]}", place)
            if action == "write":
                _set_read_only(place, False)
        elif os.path.isdir(place):
            _mount("tmpfs", place, "tmpfs", MS_NOSUID_NODEV)
            if action == "hide":
                covers.append(os.open(place, os.O_PATH))
    for fd in covers:
        _set_read_only(f"/proc/self/fd/{fd}", True)
    os.fchdir(sources[view.tree])  # still on a read-only mount, and a bind inherits that
    for path in view.files:
        _mount(path, f"{view.at}/{path}", None, MS_BIND)
    for fd in (*sources.values(), *covers):
        os.close(fd)


def _bind(source: str, place: str) -> None:
    if not os.path.exists(place):
        os.makedirs(os.path.dirname(place), exist_ok=True)
        if os.path.isdir(source):
            os.mkdir(place)
        else:
            disk.create(place, [])
    _mount(source, place, None, MS_BIND | MS_REC)


def _mount(source: str | None, target: str, kind: str | None, flags: int) -> None:
    names = [name and os.fsencode(name) for name in (source, target, kind)]
    checked(libc.mount(*names, ctypes.c_ulong(flags), None), f"mount {target}")


def _set_read_only(path: str, on: bool, flags: int = 0) -> None:
    change = struct.pack("4Q", on, not on, 0, 0)
    syscall(f"remount {path}", MOUNT_SETATTR, AT_FDCWD, os.fsencode(path), flags, change, 32)


def _current_mounts() -> int:
    return os.open("/proc/self/ns/mnt", os.O_RDONLY)


def _shared_memory_stamp() -> tuple[int, int]:
    if not os.path.isdir(SHARED_MEMORY):
        return 0, 0
    return os.stat(SHARED_MEMORY).st_ctime_ns, os.statvfs(SHARED_MEMORY).f_ffree
