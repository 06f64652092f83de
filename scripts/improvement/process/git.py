"""Asking Git about a checkout, without letting the checkout's configuration run anything."""

import os
import shutil
import subprocess

from improvement.base.errors import Stop

# Git's other variables, which a hook that starts the runner has set, lead to the hook's repository.
_USERS_SETTINGS = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM")


def ask(folder: str, *words: str) -> str | None:
    """What Git prints there; None if it is not installed, has no answer, or refuses."""
    answer = _ask(folder, *words, config={"core.fsmonitor": ""})
    return None if answer is None else os.fsdecode(answer)


def do(folder: str, *words: str) -> str:
    """As `ask`, for what must work. It runs no hook, and may take its time."""
    done = _run(folder, words, {"core.fsmonitor": "", "core.hooksPath": os.devnull}, None)
    if done.returncode:
        raise Stop("io", f"`git {words[0]}` failed: {os.fsdecode(done.stderr).strip()[-300:]}")
    return os.fsdecode(done.stdout)


def is_dirty(folder: str) -> bool | None:
    """Whether it has changes that are not committed; None if Git cannot say."""
    filters = _ask(folder, "config", "--name-only", "--get-regexp", r"^filter\.")
    disabled = dict.fromkeys(["core.fsmonitor", *os.fsdecode(filters or b"").splitlines()], "")
    changes = _ask(
        folder, "status", "--porcelain", "--ignore-submodules=dirty", ".", config=disabled
    )
    return None if changes is None else bool(changes)


def _ask(folder: str, *words: str, config: dict[str, str] | None = None) -> bytes | None:
    try:
        done = _run(folder, words, config or {}, 60)
    except (OSError, subprocess.TimeoutExpired):
        return None
    return None if done.returncode else done.stdout


def _run(
    folder: str, words: tuple[str, ...], config: dict[str, str], seconds: float | None
) -> subprocess.CompletedProcess[bytes]:
    if not (git := shutil.which("git")):
        raise FileNotFoundError("Git is not installed")
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    env |= {name: os.environ[name] for name in _USERS_SETTINGS if name in os.environ}
    env["GIT_CONFIG_COUNT"] = str(len(config))
    for number, (key, value) in enumerate(config.items()):
        env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    argv = [git, "--no-optional-locks", "-C", folder, *words]
    return subprocess.run(argv, env=env, input=b"", capture_output=True, timeout=seconds)
