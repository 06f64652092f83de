"""Which of HEAD's changes are to the benchmark, which both sides must run as BASE has it.

Names and quoted paths can only suggest that. So a file counts as the benchmark's, as the product's
or as neither's only on such evidence, and every other file is doubtful, and is measured both ways.
"""

import filecmp
import os
import re
from functools import cached_property
from typing import NamedTuple

from improvement.base.errors import Stop
from improvement.base.paths import within
from improvement.compare import quotes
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
_ABOUT_THE_PROJECT = (
    r"(?i)(_?docs?/|\.).*|[^/]*\.(md|rst)|"
    r"(readme|change|history|news|licen[cs]e|copying|authors)[^/]*"
)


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
    """Where HEAD brings the benchmark, its files that BASE lacks. BASE's own are never replaced."""
    plan, named = plan_of(head, ["."]), benchmark_files(head)
    is_new = any(is_benchmark(head, path) and not base.has(path) for path in named)
    if not (is_new or any(path.endswith(SOURCES) for path in named)):
        had, has = (_own(side, plan, named, side.files) for side in (base, head))
        is_new = bool(has) and not had
    paths = changes([], plan, head, base).benchmark if is_new else []
    added = [path for path in paths if head.has(path) and not base.has(path)]
    # Its other tests would be run as BASE's.
    return [
        path for path in added if is_benchmark(head, path) or not check_root(os.path.basename(path))
    ]


def _own(project: Project, plan: Plan, named: list[str], paths: list[str]) -> set[str]:
    """In the product's code a name alone proves nothing."""
    return {
        path
        for path in paths
        if (within(path, named) and is_benchmark(project, path))
        or (check_root(path) and re.search(_NAME, path) and not within(path, plan.code))
        or (check_root(path) and project.mentions(DRIVES, [path]))
    }


def changes(protected: list[str], plan: Plan, base: Project, head: Project) -> Changes:
    paths = sorted({*base.files, *head.files})
    changed = [path for path in paths if not _is_same(f"{base.root}/{path}", f"{head.root}/{path}")]
    sorter = _Sorter(protected, plan, base, head, [*filter(head.has, changed)])
    kinds = {path: sorter.kind(path) for path in changed}
    return Changes(*([path for path in changed if kinds[path] == kind] for kind in Changes._fields))


class _Sorter:
    def __init__(
        self, protected: list[str], plan: Plan, base: Project, head: Project, new: list[str]
    ) -> None:
        self.protected, self.plan, self.base, self.head = protected, plan, base, head
        # A folder of the product is named to say what to measure, and is no input.
        self.named = [path for path in benchmark_files(base) if not is_package(base, plan, path)]
        self.own = _own(base, plan, self.named, base.files) | _own(head, plan, self.named, new)
        self.homes = {*self.own, *filter(None, map(check_root, self.own))}
        declared = (top for top in protected if not is_package(base, plan, top))
        self.homes |= {top for top in declared if any(within(path, [top]) for path in self.own)}
        self.packages = {os.path.dirname(path) for path in self.own if path.endswith("_test.go")}
        self.scripts = {path for path in (*self.own, *self.named) if path.endswith(SOURCES)}
        text = " ".join(map(base.text, self.scripts))
        self.words = {*re.findall(r"\w+", text)}
        imported = filter(check_root, re.findall(r"\b(?:from|import) +(\w+)", text))
        self.quoted = quotes.names([*base.words, *quotes.paths(base, self.scripts), *imported])

    def kind(self, path: str) -> str | None:
        """A field of `Changes`, or None for a test or a document that nothing measured reads."""
        folder, name = os.path.split(path)
        is_check, is_code = check_root(path), within(path, self.plan.code)
        is_source = name.endswith(SOURCES) or path == self.base.program
        is_mentioned = quotes.has(self.quoted, path)
        is_mentioned |= is_source and name.partition(".")[0] in self.words  # as in an import
        if within(path, self.homes) or (name.endswith("_test.go") and folder in self.packages):
            is_own = path in self.own or re.search(_NAME, path) or check_root(name)
            return "either" if is_code and is_source and not is_own else "benchmark"
        if within(path, self.plan.settings):
            old, new = ({*side.text(path).splitlines()} for side in (self.base, self.head))
            may_start_it = any("bench" in line.lower() for line in old ^ new)  # as a make rule does
            return "either" if may_start_it or within(path, self.named) else "product"
        if within(path, self.named):
            return "either" if is_source else "benchmark"
        if within(path, self.protected) and not is_check:
            return "either" if is_source or name in self.quoted_by_product else "benchmark"
        if is_code:
            if is_check and re.search(_NAME, path):
                return "either"
            if is_mentioned and not is_source:
                return "benchmark" if is_check else "either"
            return "product" if is_check != path else None
        if is_check:
            return "benchmark" if is_mentioned or not is_source else None
        if is_source:
            return "either" if is_mentioned else "product"
        if is_mentioned:
            return "either" if name in self.quoted_by_product else "benchmark"
        is_idle = re.fullmatch(_ABOUT_THE_PROJECT, path) and not quotes.has(
            self.quoted_at_all, path
        )
        return None if is_idle else "either"

    @cached_property
    def quoted_by_product(self) -> set[str]:
        return self._quoted_by(self.base.sources(*SOURCES))

    @cached_property
    def quoted_at_all(self) -> set[str]:
        return self._quoted_by([path for path in self.base.files if path.endswith(SOURCES)])

    def _quoted_by(self, sources: list[str]) -> set[str]:
        others = {*sources} - self.scripts - {*self.plan.settings}
        return quotes.names(quotes.paths(self.base, others))


def is_package(project: Project, plan: Plan, folder: str) -> bool:
    sources = project.sources(*SOURCES) if within(folder, plan.code) else []
    return any(path.startswith(f"{folder}/") for path in sources)


def _is_same(old: str, new: str) -> bool:
    return os.path.isfile(old) and os.path.isfile(new) and filecmp.cmp(old, new, shallow=False)
