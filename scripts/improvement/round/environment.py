"""The programs and the environment that a contract's commands get from outside the tree.

Only the program that an `argv` starts with is recorded, and not those that it starts in turn, such
as make's compiler.
"""

import hashlib
import os
import re
import sys
from base64 import urlsafe_b64encode
from contextlib import suppress

from improvement import process
from improvement.base import disk
from improvement.base.errors import Stop
from improvement.model.contract import Benchmark, Contract
from improvement.model.frozen import Frozen, Interpreter
from improvement.model.record import Program
from improvement.process.command import Launcher

ALLOWED = """
    PATH HOME USER LOGNAME LANG LANGUAGE LC_ALL LC_CTYPE TZ SSL_CERT_FILE SSL_CERT_DIR
    LD_LIBRARY_PATH DYLD_LIBRARY_PATH LIBRARY_PATH CPATH PKG_CONFIG_PATH CMAKE_PREFIX_PATH CC CXX
    SDKROOT DEVELOPER_DIR VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT PYENV_VERSION JAVA_HOME DOTNET_ROOT
    CARGO_HOME RUSTUP_HOME RUSTUP_TOOLCHAIN GOROOT GOPATH GOMODCACHE GOTOOLCHAIN NVM_DIR
    CUDA_HOME CUDA_PATH HF_HOME TORCH_HOME PLAYWRIGHT_BROWSERS_PATH
    SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT USERNAME USERPROFILE APPDATA LOCALAPPDATA
    PROGRAMDATA PROGRAMFILES PROGRAMFILES(X86) PROCESSOR_ARCHITECTURE NUMBER_OF_PROCESSORS
    INCLUDE LIB LIBPATH HOMEDRIVE HOMEPATH OS PROGRAMW6432 COMMONPROGRAMFILES VCINSTALLDIR
    OMP_NUM_THREADS OMP_THREAD_LIMIT MKL_NUM_THREADS OPENBLAS_NUM_THREADS BLIS_NUM_THREADS
    VECLIB_MAXIMUM_THREADS NUMEXPR_NUM_THREADS NUMBA_NUM_THREADS RAYON_NUM_THREADS
    POLARS_MAX_THREADS JULIA_NUM_THREADS GOMAXPROCS
    COREPACK_HOME PNPM_HOME UV_PYTHON_INSTALL_DIR PYTHONUSERBASE GRADLE_USER_HOME
""".split()
# A scheduler assigns devices to each job, so these are read afresh and never frozen.
DEVICES = """
    CUDA_VISIBLE_DEVICES CUDA_DEVICE_ORDER CUDA_MPS_PIPE_DIRECTORY NVIDIA_VISIBLE_DEVICES
    HIP_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES GPU_DEVICE_ORDINAL ZE_AFFINITY_MASK
    ONEAPI_DEVICE_SELECTOR TPU_VISIBLE_CHIPS NEURON_RT_VISIBLE_CORES HABANA_VISIBLE_MODULES
""".split()
# Tools that would write to the home folder whatever XDG_CACHE_HOME says.
CACHES = {
    "GOCACHE": "go-build",
    "npm_config_cache": "npm",
    "TRITON_CACHE_DIR": "triton",
    "TORCHINDUCTOR_CACHE_DIR": "torchinductor",
    "TORCH_EXTENSIONS_DIR": "torch_extensions",
    "CUDA_CACHE_PATH": "cuda",
    "CUPY_CACHE_DIR": "cupy",
}
COMPILERS = ("cc", "c++", "clang", "ld", "rustc", "go", "javac", "node", "nvcc")
# Commands get a private cache folder, but these hold downloads that they must still find.
DOWNLOADS = {
    "HF_HOME": "huggingface",
    "TORCH_HOME": "torch",
    "PLAYWRIGHT_BROWSERS_PATH": "ms-playwright",
    "COREPACK_HOME": "node/corepack",
}


def freeze_environment(contract: Contract, baseline: str | None = None) -> dict[str, str]:
    found = {name: path for name, folder in DOWNLOADS.items() if (path := _in_cache(folder))}
    if poetry := baseline and poetry_environment(baseline):
        found["VIRTUAL_ENV"] = poetry
    found |= {name: os.environ[name] for name in ALLOWED if name in os.environ}
    if _cargo_builds_elsewhere():  # both sides would share that folder
        found["CARGO_TARGET_DIR"] = "target"
    secret = set(map(os.path.normcase, contract.env.pass_))  # on Windows, Path is PATH
    return {name: value for name, value in found.items() if os.path.normcase(name) not in secret}


def with_first_launch_left_out(contract: Contract) -> Contract:
    """macOS takes up to 0.3 s to check a new program, so timings there start after a warm-up."""
    if sys.platform != "darwin":
        return contract

    def warmed(benchmark: Benchmark) -> Benchmark:
        is_timed = benchmark.noise != "normal" or benchmark.metric.measure == "wall_seconds"
        return benchmark._replace(warmup=max(benchmark.warmup, int(is_timed)))

    holdout = contract.holdout and warmed(contract.holdout)
    return contract._replace(benchmark=warmed(contract.benchmark), holdout=holdout)


def freeze_interpreter() -> Interpreter:
    return Interpreter(sys.executable, sorted({sys.prefix, sys.base_prefix}))


def passed(contract: Contract) -> dict[str, str]:
    return {name: os.environ[name] for name in contract.env.pass_ if name in os.environ}


def environment(frozen: Frozen) -> dict[str, str]:
    contract = frozen.contract
    devices = {name: os.environ[name] for name in DEVICES if name in os.environ}
    return {**frozen.environment, **devices, **passed(contract), **contract.env.set}


def private(tree: str, tmp: str) -> dict[str, str]:
    """What leads a command to its own side's tree and caches."""
    cache = os.path.join(tmp, ".cache")
    return {
        "PWD": tree,
        "XDG_CACHE_HOME": cache,
        **{name: os.path.join(cache, folder) for name, folder in CACHES.items()},
        "UV_NO_SYNC": "1",  # or `uv run` points the environment's editable install at this tree
    }


def poetry_environment(project: str) -> str | None:
    """Poetry finds it by the project's path and the cache folder, and commands have neither."""
    if not os.path.isfile(f"{project}/poetry.lock") or os.path.isdir(f"{project}/.venv"):
        return None
    cache = (
        os.environ.get("POETRY_CACHE_DIR") or _in_cache("pypoetry/Cache") or _in_cache("pypoetry")
    )
    folder = os.environ.get("POETRY_VIRTUALENVS_PATH") or f"{cache}/virtualenvs"
    digest = hashlib.sha256(os.fsencode(os.path.normcase(os.path.realpath(project)))).digest()
    mark = f"-{urlsafe_b64encode(digest).decode()[:8]}"
    found = [os.path.join(folder, name) for name in disk.names_in(folder) if f"{mark}-py" in name]
    with suppress(OSError):  # what `poetry env use` has chosen
        choice = rf'{re.escape(mark)}"?\]\s+minor = "([\d.]+)"'.encode()
        if chosen := re.search(choice, disk.read(f"{folder}/envs.toml")):
            found = [path for path in found if path.endswith(f"-py{chosen[1].decode()}")]
    return max(found, key=os.path.getmtime, default=None)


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
                "restore it, or go on with `init --parent`",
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


def _in_cache(folder: str) -> str | None:
    usual = [os.path.expanduser(path) for path in ("~/.cache", "~/Library/Caches")]
    caches = filter(
        None, [os.environ.get("XDG_CACHE_HOME"), *usual, os.environ.get("LOCALAPPDATA")]
    )
    return next(filter(os.path.isdir, (os.path.join(cache, folder) for cache in caches)), None)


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


def start_launcher(frozen: Frozen) -> Launcher:
    launcher = process.start(frozen.contract.sandbox, roots(frozen))
    if frozen.contract.shares_a_core and launcher.tier != "namespaces":
        launcher.close()
        raise Stop(
            "sandbox_unavailable",
            f"shared_core_seconds needs the namespaces tier to keep the sides apart, and here the "
            f"tier is {launcher.tier}; measure cpu_seconds",
        )
    return launcher
