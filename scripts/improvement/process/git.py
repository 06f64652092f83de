"""Asking Git about a checkout, without letting the checkout's configuration run anything."""

import os
import shutil
import subprocess

# Git's other variables, which a hook that starts the runner has set, lead to the hook's repository.
_USERS_SETTINGS = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM")


def ask(folder: str, *words: str) -> str | None:
    """What Git prints there; None if it is not installed, has no answer, or refuses."""
    answer = _ask(folder, *words, config={"core.fsmonitor": ""})
    return None if answer is None else os.fsdecode(answer)


def is_dirty(folder: str) -> bool | None:
    """Whether it has changes that are not committed; None if Git cannot say."""
    filters = _ask(folder, "config", "--name-only", "--get-regexp", r"^filter\.")
    disabled = dict.fromkeys(["core.fsmonitor", *os.fsdecode(filters or b"").splitlines()], "")
    changes = _ask(
        folder, "status", "--porcelain", "--ignore-submodules=dirty", ".", config=disabled
    )
    return None if changes is None else bool(changes)


def _ask(folder: str, *words: str, config: dict[str, str] | None = None) -> bytes | None:
    if not (git := shutil.which("git")):
        return None
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    env |= {name: os.environ[name] for name in _USERS_SETTINGS if name in os.environ}
    env["GIT_CONFIG_COUNT"] = str(len(config or {}))
    for number, (key, value) in enumerate((config or {}).items()):
        env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    argv = [git, "--no-optional-locks", "-C", folder, *words]
    try:
        done = subprocess.run(argv, env=env, input=b"", capture_output=True, timeout=60)
    except (OSError, subprocess.TimeoutExpired):
        return None
    return None if done.returncode else done.stdout
