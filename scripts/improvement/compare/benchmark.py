"""Which of HEAD's changes are to the benchmark, which both sides must run as BASE has it."""

import filecmp
import os
import re
from typing import NamedTuple

from improvement.base.errors import Stop
from improvement.base.paths import parents, within
from improvement.templates import kinds
from improvement.templates.compiled import C_FAMILY
from improvement.templates.project import Plan, Project, check_root
from improvement.templates.scope import benchmark_files
from improvement.templates.tools import DRIVES

SOURCES = C_FAMILY + tuple(
    """.py .pyx .js .mjs .cjs .jsx .ts .mts .tsx .rb .pl .pm .php .lua .sh .awk .go .rs .java .kt
    .scala .clj .cs .swift .jl .R .hs .ml .ex .exs .erl .dart .tcl .nim""".split()
)
_NAME = r"(?i)(^|[/_.-])bench(es|marks?)?([/_.-]|$)|^perf/"


class Changes(NamedTuple):
    benchmark: list[str]
    either: list[str]  # such as a script that the command starts, which may be the product
    product: list[str]  # the other sources and build settings


def is_benchmark(project: Project, path: str) -> bool:
    """By its name, or by the tool that it drives."""
    return bool(re.search(_NAME, path)) or project.mentions(DRIVES, [path])


def may_be_product(project: Project, path: str) -> bool:
    return path.endswith(SOURCES) and not is_benchmark(project, path)


def plan_of(project: Project, code: list[str]) -> Plan:
    """`code` stands in where no template would do, as a contract that was given may."""
    try:
        return kinds.choose(project)[1]
    except Stop:
        return Plan(code, {}, None)


def only_in_head(base: Project, head: Project) -> list[str]:
    """Where HEAD brings the benchmark, the files that BASE needs to run it."""
    plan, named = plan_of(head, ["."]), benchmark_files(head)
    is_new = any(is_benchmark(head, path) and not base.has(path) for path in named)
    if not (is_new or any(path.endswith(SOURCES) for path in named)):
        is_new = bool(_own(head, plan, named)) and not _own(base, plan, named)
    paths = filter(head.has, changes([], plan, head, base).benchmark if is_new else [])
    # Its other tests would be run as BASE's.
    return [p for p in paths if is_benchmark(head, p) or not check_root(os.path.basename(p))]


def _own(project: Project, plan: Plan, named: list[str]) -> set[str]:
    """In the product's code a name alone proves nothing."""
    return {
        path
        for path in project.files
        if (within(path, named) and is_benchmark(project, path))
        or (check_root(path) and project.mentions(DRIVES, [path]))
        or (check_root(path) and re.search(_NAME, path) and not within(path, plan.code))
    }


def changes(protected: list[str], plan: Plan, base: Project, head: Project) -> Changes:
    # A folder of the product is named to say what to measure, and is no input.
    named = [path for path in benchmark_files(base) if not is_package(base, plan, path)]
    own = _own(base, plan, named) | _own(head, plan, named)
    homes = {*own, *filter(None, map(check_root, own))}
    declared = (top for top in protected if not is_package(base, plan, top))
    homes |= {top for top in declared if any(within(path, [top]) for path in own)}
    packages = {os.path.dirname(path) for path in own if path.endswith("_test.go")}
    scripts = [path for path in {*own, *named} if path.endswith(SOURCES)]
    literals, words = _said(base, scripts)
    found = Changes([], [], [])
    for path in sorted({*base.files, *head.files}):
        if _is_same(f"{base.root}/{path}", f"{head.root}/{path}"):
            continue
        folder, name = os.path.split(path)
        is_check, is_code = check_root(path), within(path, plan.code)
        is_source = name.endswith(SOURCES) or path == base.program
        is_mentioned = not literals.isdisjoint(map(os.path.basename, [path, *parents(path)]))
        is_mentioned |= is_source and name.partition(".")[0] in words  # as in an import
        if within(path, homes) or (name.endswith("_test.go") and folder in packages):
            found.benchmark.append(path)
        elif within(path, plan.settings):
            (found.either if within(path, named) else found.product).append(path)
        elif within(path, named) or (within(path, protected) and not is_check):
            (found.either if is_source else found.benchmark).append(path)
        elif is_code and is_check and re.search(_NAME, path):
            found.either.append(path)
        elif is_mentioned and not (is_code and is_source):
            is_input = is_check or not (is_code or is_source)
            (found.benchmark if is_input else found.either).append(path)
        elif (is_code and is_check != path) or (is_source and not is_check):
            found.product.append(path)
    return found


def _said(base: Project, scripts: list[str]) -> tuple[set[str], set[str]]:
    """The names in what could be a path, and all the words. A comment or a sentence has no path."""
    texts = [*map(base.text, scripts)]
    paths = [*base.words, *re.findall(r"""["'`]([^\s"'`]+)["'`]""", " ".join(texts))]
    paths += (base.text(script) for script in scripts if script.endswith(".sh"))
    return {*re.findall(r"[\w.-]+", " ".join(paths))}, {*re.findall(r"\w+", " ".join(texts))}


def is_package(project: Project, plan: Plan, folder: str) -> bool:
    sources = project.sources(*SOURCES) if within(folder, plan.code) else []
    return any(path.startswith(f"{folder}/") for path in sources)


def _is_same(old: str, new: str) -> bool:
    return os.path.isfile(old) and os.path.isfile(new) and filecmp.cmp(old, new, shallow=False)
