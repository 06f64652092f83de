"""The programs and the environment that a contract's commands get from outside the tree."""

import os
import sys

from improvement import process
from improvement.base import disk
from improvement.base.errors import Stop
from improvement.model.contract import Contract
from improvement.model.frozen import Frozen, Interpreter
from improvement.model.record import Program

ALLOWED = """
    PATH HOME USER LOGNAME LANG LANGUAGE LC_ALL LC_CTYPE TZ SSL_CERT_FILE SSL_CERT_DIR
    LD_LIBRARY_PATH DYLD_LIBRARY_PATH LIBRARY_PATH CPATH PKG_CONFIG_PATH CMAKE_PREFIX_PATH CC CXX
    SDKROOT DEVELOPER_DIR VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT PYENV_VERSION JAVA_HOME DOTNET_ROOT
    CARGO_HOME RUSTUP_HOME RUSTUP_TOOLCHAIN GOROOT GOPATH GOMODCACHE GOTOOLCHAIN NVM_DIR
    CUDA_HOME CUDA_PATH HF_HOME TORCH_HOME PLAYWRIGHT_BROWSERS_PATH
    SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT USERNAME USERPROFILE APPDATA LOCALAPPDATA
    PROGRAMDATA PROGRAMFILES PROGRAMFILES(X86) PROCESSOR_ARCHITECTURE NUMBER_OF_PROCESSORS
    INCLUDE LIB LIBPATH HOMEDRIVE HOMEPATH OS PROGRAMW6432 COMMONPROGRAMFILES VCINSTALLDIR
""".split()
COMPILERS = ("cc", "c++", "clang", "ld", "rustc", "go", "javac", "node", "nvcc")
# Commands get a private cache folder, but these hold downloads that they must still find.
DOWNLOADS = {
    "HF_HOME": "huggingface",
    "TORCH_HOME": "torch",
    "PLAYWRIGHT_BROWSERS_PATH": "ms-playwright",
}


def freeze_environment(contract: Contract) -> dict[str, str]:
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    downloads = {name: os.path.join(cache, folder) for name, folder in DOWNLOADS.items()}
    found = {name: folder for name, folder in downloads.items() if os.path.isdir(folder)}
    found |= {name: os.environ[name] for name in ALLOWED if name in os.environ}
    if _cargo_builds_elsewhere():  # both sides would share that folder
        found["CARGO_TARGET_DIR"] = "target"
    secret = set(map(os.path.normcase, contract.env.pass_))  # on Windows, Path is PATH
    return {name: value for name, value in found.items() if os.path.normcase(name) not in secret}


def freeze_interpreter() -> Interpreter:
    return Interpreter(sys.executable, sorted({sys.prefix, sys.base_prefix}))


def passed(contract: Contract) -> dict[str, str]:
    return {name: os.environ[name] for name in contract.env.pass_ if name in os.environ}


def environment(frozen: Frozen) -> dict[str, str]:
    contract = frozen.contract
    return {**frozen.environment, **passed(contract), **contract.env.set}


def virtual_environment(program: str) -> str | None:
    root = os.path.dirname(os.path.dirname(program))
    return root if os.path.isfile(os.path.join(root, "pyvenv.cfg")) else None


def programs(frozen: Frozen, recorded: dict[str, Program]) -> dict[str, Program]:
    """Each outside program's path and hash now. One that differs from `recorded` is an error."""
    found = {}
    for name in dict.fromkeys(argv[0] for argv in frozen.contract.command_lines):
        path, was = _locate(name, frozen), recorded.get(name)
        now = _describe(path, was) if path else None
        if was and (not now or now.sha256 != was.sha256):
            problem = f"is now another program, {path}" if path else "is gone"
            raise Stop(
                "toolchain_drift",
                f"{name}, recorded as {was.path}, {problem}; "
                "restore it, or start a new campaign with `init --parent`",
            )
        if now:
            found[name] = now
    return found


def roots(frozen: Frozen) -> list[str]:
    """What a sandbox tier must be able to reach to be of use."""
    return [frozen.baseline.path + "/.", frozen.interpreter.executable]


def compilers(environment: dict[str, str]) -> list[int]:
    """Changes when one is upgraded. A build starts them, so the contract names none."""
    names = [*COMPILERS, environment.get("CC", ""), environment.get("CXX", "")]
    paths = [process.find_program(name, environment) for name in names if name]
    rust = environment.get("RUSTUP_HOME") or environment.get("HOME", "") + "/.rustup"
    if os.path.isdir(rust := f"{rust}/toolchains"):  # rustup's own programs only pass calls on
        paths += [f"{rust}/{name}/bin" for name in sorted(os.listdir(rust))]
    return [os.stat(path).st_ctime_ns for path in paths if path and os.path.exists(path)]


def _cargo_builds_elsewhere() -> bool:
    home = os.environ.get("CARGO_HOME") or os.path.expanduser("~/.cargo")
    files = filter(os.path.isfile, (f"{home}/config", f"{home}/config.toml"))
    return any(b"target-dir" in disk.read(os.path.realpath(file)) for file in files)


def _locate(name: str, frozen: Frozen) -> str | None:
    baseline = frozen.baseline.path
    name = name.replace("{python}", frozen.interpreter.executable)
    if os.path.dirname(name):
        name = os.path.normpath(os.path.join(baseline, name))
    path = process.find_program(name, environment(frozen))
    ours = path == frozen.interpreter.executable
    if path and disk.relative_to(path, baseline) and not (ours or virtual_environment(path)):
        return None  # part of the tree or of its build, so each side has its own
    return path


def _describe(path: str, was: Program | None) -> Program:
    real = os.path.realpath(path)
    info = os.stat(real)
    stamp = f"{info.st_ino} {info.st_size} {info.st_mtime_ns} {info.st_ctime_ns}"
    digest = was.sha256 if was and was.stamp == stamp else disk.sha256(disk.chunks(real))
    return Program(path, digest, stamp)
