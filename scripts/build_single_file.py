#!/usr/bin/env python3
"""Writes the whole runner as one file to vendor: `python scripts/build_single_file.py OUT`.

The same sources always give the same bytes. Each stands in the file as plain text, which is what
runs and what is fingerprinted; the short loader is not. A script has no bytecode cache, so the
package starts faster.
"""

import argparse
import os
import sys

from improvement.base import disk, identity

SCRIPTS = os.path.dirname(os.path.realpath(__file__))
ENTRY = "improvement_runner.py"
QUOTES = "'" * 3

HEAD = '''\
#!/usr/bin/env python3
"""improvement-runner, the referee for agents that optimise code, as one file. Try --help.

Made by scripts/build_single_file.py. Each source file stands below, unchanged, in a call of
`source`. That one text is both compiled and fingerprinted, so an edit makes another runner.
"""
# fmt: off
# ruff: noqa

import sys

if sys.version_info < (3, 11):
    sys.exit("improvement-runner needs Python 3.11 or later, and this is " + sys.version.split()[0])
if __name__ == "__main__" and not getattr(sys.flags, "safe_path", False):
    del sys.path[0]  # a neighbour of this file must not stand in for a standard module

from importlib.machinery import ModuleSpec

SOURCES, LINES_ABOVE = {}, {}


def source(path, text):
    SOURCES[path] = text[1:].encode()
    LINES_ABOVE[path] = sys._getframe(1).f_lineno


def run(path, namespace):
    # The blank lines make tracebacks and debuggers point at the right line of this file.
    text = b"\\n" * LINES_ABOVE[path] + SOURCES[path]
    exec(compile(text, __file__, "exec"), namespace)


class Importer:
    """Compiles a module when it is first imported, and comes before any installed copy."""

    def find_spec(self, name, path=None, target=None):
        stem = name.replace(".", "/")
        for file in (stem + ".py", stem + "/__init__.py"):
            if file in SOURCES and name.partition(".")[0] == "improvement":
                return ModuleSpec(name, self, origin=file, is_package=file != stem + ".py")

    def create_module(self, spec):
        return None

    def exec_module(self, module):
        run(module.__spec__.origin, vars(module))
'''

TAIL = f"""

sys.meta_path.insert(0, Importer())
import improvement

improvement.BUNDLED_SOURCES = SOURCES
entry = {{"__name__": "improvement_runner"}}
run("{ENTRY}", entry)
main = entry["main"]

if __name__ == "__main__":
    main()
"""


def bundle(sources: dict[str, bytes]) -> bytes:
    parts = [HEAD]
    for path in sorted(sources, key=lambda path: (path != ENTRY, path)):
        text = sources[path].decode()
        if QUOTES in text or "\r" in text or text[-1:] not in ("", "\n"):
            sys.exit(f"{path} must end in a newline, and hold no {QUOTES} or carriage return")
        parts.append(f'\n\nsource("{path}", r{QUOTES}\n{text}{QUOTES})\n')
    return "".join([*parts, TAIL]).encode()


def main() -> None:
    parser = argparse.ArgumentParser(description="Write the whole runner as one file.")
    parser.add_argument("out", metavar="OUT", help=f"the file to write, such as tools/{ENTRY}")
    out = parser.parse_args().out
    sources = identity.sources()
    if disk.relative_to(os.path.realpath(out), SCRIPTS) in sources:
        sys.exit(f"{out} is one of the runner's sources; write the file elsewhere")
    content = bundle(sources)
    try:
        with open(out, "wb") as file:
            file.write(content)
        os.chmod(out, 0o755)
    except OSError as error:
        sys.exit(f"{out}: {error.strerror}; name a file in a folder that exists")


if __name__ == "__main__":
    main()
