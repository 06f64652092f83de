"""Windows hands a process one string and one block: finding the program, and writing both.

`CreateProcess` is never left to search, since it looks in the runner's own folders first.

A batch file that strips the quotes from its arguments, or turns on delayed expansion, answers for
that itself.
"""

import ntpath
import os
import re

BATCH = (".bat", ".cmd")
STARTABLE = (".com", ".exe", *BATCH)  # PATHEXT's other endings need a shell


def find_program(name: str, env: dict[str, str]) -> str | None:
    """Where a bare name or an absolute path leads."""
    values = {key.upper(): value for key, value in env.items()}
    listed = values.get("PATHEXT", ";".join(STARTABLE)).lower().split(";")
    endings = [""] if name.lower().endswith(STARTABLE) else [e for e in listed if e in STARTABLE]
    folders = (folder.strip('"') for folder in values.get("PATH", "").split(";"))
    stems = [name] if ntpath.dirname(name) else [ntpath.join(folder, name) for folder in folders]
    paths = (ntpath.normpath(stem + e) for stem in stems if _is_absolute(stem) for e in endings)
    return next(filter(os.path.isfile, paths), None)


def resolve(name: str, env: dict[str, str], cwd: str) -> str:
    """As on POSIX, a bare name never means a file in the tree, which a candidate could supply."""
    if ntpath.dirname(name):
        found, problem = find_program(ntpath.join(cwd, name), env), "no such .exe, .cmd or .bat"
    else:
        found, problem = find_program(name, env), f"not in PATH, and one in the tree is ./{name}"
    if not found:
        raise ValueError(problem)
    return found


def command_line(program: str, arguments: list[str], shell: str) -> tuple[str, str]:
    """The executable to start, and its command line."""
    if not program.lower().endswith(BATCH):
        return program, " ".join([f'"{program}"', *map(_quote, arguments)])
    for word in (program, *arguments):
        # No quoting holds these through cmd.exe and then through the script's own %* or %1.
        if found := re.search(r'["%\x00-\x1f]', word):
            raise ValueError(
                f"cmd.exe would act on the {found[0]!r} in {word[:80]!r}, so name an .exe, "
                "or pass that text in env.set"
            )
    words = " ".join([f'"{program}"', *map(_quote_for_batch, arguments)])
    # No AutoRun commands, no expansion of !names!, and only the outer quotes are stripped.
    return shell, f'"{shell}" /d /e:on /v:off /s /c "{words}"'


def environment_block(env: dict[str, str]) -> str:
    """Names ignore case, so of `Path` and `PATH` the later one stands."""
    lines = {name.upper(): f"{name}={value}\0" for name, value in env.items()}
    return "".join(lines[name] for name in sorted(lines)) + "\0"


def _is_absolute(path: str) -> bool:
    drive, rest = ntpath.splitdrive(path)
    return bool(drive) and rest.startswith(("\\", "/"))


def _quote(word: str) -> str:
    return word if re.fullmatch(r'[^\s"]+', word) else _in_quotes(word)


def _quote_for_batch(word: str) -> str:
    """Plain words stay bare, because a script sees the quotes in its %1."""
    return word if re.fullmatch(r"[\w./:\\+-]+", word) else _in_quotes(word)


def _in_quotes(word: str) -> str:
    """For the C runtime, where backslashes are special only before a quote."""
    escaped = re.sub(r'(\\*)("?)', lambda m: m[1] * 2 + '\\"' if m[2] else m[0], word)
    return '"' + escaped + "\\" * (len(word) - len(word.rstrip("\\"))) + '"'
