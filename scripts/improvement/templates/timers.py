"""Tools that time themselves, and the manual's recipes for reading their result."""

import os
import re

from improvement.base.errors import Json
from improvement.base.paths import within
from improvement.templates.project import Project

# These repeat their work for a fixed time, so a faster candidate takes no less of it.
IN_A_COMMAND = (
    r"\bcargo bench\b|\b(hyperfine|pyperf|timeit)\b|--benchmark_(filter|format|min_|out|repe)"
    r"|--benchmark-(only|json|min-|max-time|warmup|disable-gc|enable|sort|columns|autosave)"
)
_IN_A_SOURCE = r"^(import|from) pyperf\b|\bbenchmark/benchmark\.h\b"
_HYPERFINE_TAKES_A_VALUE = (
    r"-[wrmMpscSnu]|--(warmup|(min-|max-)?runs|prepare|setup|cleanup|shell|style|command-name)"
)


def times_itself(project: Project, named: list[str], drivers: list[str]) -> bool:
    """`named` are the paths in the command, and `drivers` the sources of what it starts."""
    return bool(
        re.search(IN_A_COMMAND, " ".join(project.all_words))
        or project.mentions(_IN_A_SOURCE, drivers)
        or _pytest_benchmarks(project, named)
    )


def recipe(project: Project, named: list[str], drivers: list[str]) -> Json | None:
    """The reader, if the command has one result. It adds the option that the reader needs."""
    argv, command = project.argv, " ".join(project.argv)
    if argv != project.words or re.search(r" (-o|--output|--export-json|\S+-json)\b", command):
        return None
    if os.path.basename(project.program) == "hyperfine":
        values = sum(bool(re.fullmatch(_HYPERFINE_TAKES_A_VALUE, word)) for word in argv)
        if sum(not word.startswith("-") for word in argv[1:]) - values != 1:
            return None
        argv[1:1] = ["--export-json", "{out}"]
        return {"path": "results[0].median", "file": "{out}"}
    if len(tests := _pytest_benchmarks(project, named)) == 1:
        argv.append("--benchmark-json={out}")
        return {"path": f"benchmarks[name={tests[0]}].stats.median", "file": "{out}"}
    sources = "\n".join(map(project.text, drivers))
    tool = re.search(r"\bpyperf (timeit|command)\b", command)
    if tool or ("pyperf" in sources and len(re.findall(r"\.(bench_\w+|timeit)\(", sources)) == 1):
        at = argv.index(tool[1]) + 1 if tool and tool[1] in argv else len(argv)
        argv[at:at] = ["-o", "{out}"]
        return {"path": "benchmarks[0].runs[*].values[*]", "file": "{out}"}
    names = re.findall(r" --benchmark_filter=\^?(\S+?)\$?(?!\S)", command)
    names = names or re.findall(r"\bBENCHMARK(?!_MAIN)\w*\((.*?)(?:\);|$)", sources, re.MULTILINE)
    if len(names) == 1 and re.fullmatch(r"[\w/]+", names[0]):
        argv.append("--benchmark_format=json")
        return {"path": f"benchmarks[name={names[0]}].real_time"}
    return None


def _pytest_benchmarks(project: Project, named: list[str]) -> list[str]:
    """The tests that the command selects and that take the `benchmark` fixture."""
    command = " ".join(project.all_words)
    if not re.search(r"\bpytest\b", command) or re.search(r"-(disable|skip)(?!\S)", command):
        return []
    files = [p for p in project.files if p.endswith(".py") and within(p, named or ["."])]
    sources = "\n".join(map(project.text, files))
    tests = re.findall(r"\bdef (test\w*)\([^)]*\bbenchmark\b", sources)
    chosen = [word.rpartition("::")[2] for word in project.all_words if "::" in word]
    return [name for name in chosen or tests if name.partition("[")[0] in tests]
