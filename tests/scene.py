"""`scene.py SCENE[+SCENE...] RUNNER ARGUMENTS...` runs the runner as on another kind of machine."""

import ctypes
import importlib
import os
import runpy
import shutil
import struct
import sys
from contextlib import suppress

NEW_USER, NEW_MOUNTS = 0x10000000, 0x20000
SMALL_MEMORY, SMALL_DISK, FEW_PROCESSES = 100_000_000, 40_000_000, 20


def enter_user_namespace(uid, gid, more=0):
    maps = {"setgroups": "deny", "uid_map": f"{uid} {os.geteuid()} 1"}
    maps["gid_map"] = f"{gid} {os.getegid()} 1"
    if ctypes.CDLL(None).unshare(NEW_USER | more):
        return False  # denied already
    for name, text in maps.items():
        with open(f"/proc/self/{name}", "w") as file:
            file.write(text)
    return True


def module(name):
    return importlib.import_module(f"improvement.{name}")


def used(folder):
    info = os.statvfs(folder)
    return (info.f_blocks - info.f_bfree) * info.f_frsize


def no_namespaces():
    """As in Docker: the limit is this namespace's own, not the host's."""
    if enter_user_namespace(os.geteuid(), os.getegid()):
        with open("/proc/sys/user/max_user_namespaces", "w") as file:
            file.write("0")


def unprivileged():
    """File modes bind even a test that runs as root."""
    enter_user_namespace(4242, 4242)


def small_disk():
    """TMPDIR and /dev/shm are small disks of this run's own. `used` says what stayed on them.

    A round's evidence is written to the first of them too.
    """
    folders = [os.environ["TMPDIR"], "/dev/shm"]
    assert enter_user_namespace(os.geteuid(), os.getegid(), NEW_MOUNTS)
    for folder, size in zip(folders, (SMALL_DISK, 2 * SMALL_MEMORY), strict=True):
        options = b"size=%d,nr_inodes=4000" % size
        assert not ctypes.CDLL(None).mount(b"tmpfs", os.fsencode(folder), b"tmpfs", 0, options)
    place = sys.argv.index("--state") + 1
    state, moved = sys.argv[place], f"{folders[0]}/state"
    if is_round := sys.argv[1] == "evaluate":
        sys.argv[place] = shutil.copytree(state, moved)
    if runner := os.fork():
        code = os.waitstatus_to_exitcode(os.waitpid(runner, 0)[1])
        if is_round:
            shutil.copytree(moved, state, dirs_exist_ok=True)
        with open(f"{folders[0]}/../used", "w") as file:
            print(sum(map(used, folders)), file=file)
        os._exit(code)


def small_memory():
    """The file that NEIGHBOUR names says how much of it another program holds."""
    limits = module("process.limits")
    limits.MOST_PROCESSES = FEW_PROCESSES

    def machine_memory(meter):
        with open(os.environ["NEIGHBOUR"]) as file:
            taken = int(file.read() or 0) + meter.memory() + used("/dev/shm")
        for path, info in meter.open_files():
            with suppress(OSError):
                taken += info.st_size * os.readlink(path).startswith("/memfd:")
        return limits.Supply(SMALL_MEMORY, SMALL_MEMORY - taken)

    if sys.platform == "linux":
        module("process.linux_meter").LinuxMeter.machine_memory = machine_memory
    else:
        module("process.posix_meter").physical_memory = lambda: SMALL_MEMORY
        module("process.posix_meter").LIST_SECONDS = 0.05


def plain_posix():
    sys.platform = "darwin"


def macos():
    """With what a Mac does otherwise than Linux. Each F_FULLFSYNC is noted in TMPDIR."""
    import fcntl

    def control(fd, request):
        with open(os.environ["TMPDIR"] + "/synced", "a") as file:
            print(request, os.readlink(f"/proc/self/fd/{fd}"), file=file)

    plain_posix()
    sysconf = os.sysconf
    os.sysconf = lambda name: 2**63 - 1 if name == "SC_OPEN_MAX" else sysconf(name)
    fcntl.fcntl = control


def days_later():
    module("workspace.macos").SAFE_AGE = 0


def agent_sandbox():
    """Landlock lets only the folder above TMPDIR be written, though `access` says otherwise."""
    libc, writes = module("process.libc"), 0x7FF2
    ruleset = libc.syscall("landlock", 444, struct.pack("Q", writes), 8, 0)
    for path, rights in ((os.path.dirname(os.environ["TMPDIR"]), writes), (os.devnull, 2)):
        rule = struct.pack("=Qi", rights, os.open(path, os.O_PATH))
        libc.syscall("landlock", 445, ruleset, 1, rule, 0)
    libc.prctl(libc.PR_SET_NO_NEW_PRIVS, 1)
    libc.syscall("landlock", 446, ruleset, 0)


def no_bias():
    """No streak of timings is long enough for `calibrate` to call it a bias."""
    module("calibrate.noise")._FALSE_ALARM = 1e-100


def any_core():
    module("process").free_core = lambda: None


AFTER_EXEC = ("no-namespaces", "unprivileged", "small-disk")  # which drops their capabilities

if __name__ == "__main__":
    scenes, *sys.argv = sys.argv[1:]
    sys.path[0] = os.path.dirname(sys.argv[0])
    while scenes:
        scene, _, scenes = scenes.partition("+")
        globals()[scene.replace("-", "_")]()
        if scene in AFTER_EXEC:
            rest = [__file__, scenes] if scenes else []
            os.execv(sys.executable, [sys.executable, "-S", *rest, *sys.argv])
    runpy.run_path(sys.argv[0], run_name="__main__")
