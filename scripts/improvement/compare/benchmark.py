"""Which of HEAD's changes are to the benchmark, which both sides must run as BASE has it.

Names and quoted paths can only suggest that. So a file counts as the benchmark's, as the product's
or as neither's only on such evidence, and every other file is doubtful, and is measured both ways.
"""

import filecmp
import os
import re
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from improvement.base.amounts import listed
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
    unknown: list[str]  # data that neither is seen to read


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
        is_in_head = bool(_own(head, plan, named, head.files))
        is_new = is_in_head and not _own(base, plan, named, base.files)
    paths = [*filter(head.has, changes([], plan, head, base).benchmark if is_new else [])]
    # Its other tests would be run as BASE's.
    tests = [p for p in paths if check_root(os.path.basename(p)) and not is_benchmark(head, p)]
    added = [path for path in paths if not (base.has(path) or path in tests)]
    scripts = [path for path in added if path.endswith(SOURCES)]
    quoted, words = quotes.names(quotes.paths(head, scripts)), _words(head, scripts)
    read = (p for p in paths if os.path.basename(p) in quoted or _is_imported(p, words))
    if changed := [*filter(base.has, read)]:  # in which it might find no work to do
        reason = f"only HEAD has the benchmark, and it also changes {listed(changed)}"
        raise Stop("control_failed", f"{reason}; commit the benchmark to BASE first")
    return added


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
        scripts = {path for path in (*self.own, *self.named) if path.endswith(SOURCES)}
        self.words = _words(base, scripts)
        imports = re.findall(r"\b(?:from|import) +(\w+)", " ".join(map(base.text, scripts)))
        paths = quotes.paths(base, scripts)
        self.quoted = quotes.names([*base.words, *paths, *filter(check_root, imports)])

    def kind(self, path: str) -> str | None:
        """A field of `Changes`, or None for a test or a document that nothing measured reads."""
        if within(path, self.plan.settings) and not within(path, self.homes):
            return "either" if within(path, self.named) or self._may_start_it(path) else "product"
        is_source = path.endswith(SOURCES) or path == self.base.program
        return self._of_source(path) if is_source else self._of_data(path)

    def _may_start_it(self, setting: str) -> bool:
        """As a changed rule does, where the command is `make bench`."""
        old, new = ({*side.text(setting).splitlines()} for side in (self.base, self.head))
        is_direct = self.named or self.base.built_programs()
        return not is_direct and any("bench" in line.lower() for line in old ^ new)

    def _of_source(self, path: str) -> str | None:
        folder, name = os.path.split(path)
        is_check, is_code = check_root(path), within(path, self.plan.code)
        if within(path, self.homes) or (name.endswith("_test.go") and folder in self.packages):
            is_own = path in self.own or re.search(_NAME, path) or check_root(name)
            return "either" if is_code and not is_own else "benchmark"
        if within(path, self.named) or (within(path, self.protected) and not is_check):
            return "either"
        if is_code and is_check and re.search(_NAME, path):
            return "either"
        if is_code:
            return "product" if is_check != path else None
        if quotes.weight(self.quoted, path) or _is_imported(path, self.words):
            return "benchmark" if is_check else "either"
        return None if is_check else "product"

    def _of_data(self, path: str) -> str | None:
        """It is the benchmark's only if the benchmark has the stronger claim to it."""
        if within(path, self.named):
            return "benchmark"
        is_check, is_code = check_root(path), within(path, self.plan.code)
        is_home = within(path, self.homes)
        is_apart = is_home or within(path, self.protected) or (is_check and not is_code)
        place = 2 if is_home and re.search(_NAME, path) else int(bool(is_apart))
        for_benchmark = max(quotes.weight(self.quoted, path), place)
        if is_code and not for_benchmark:
            return "product"
        for_product = 2 if is_code and not is_check else quotes.weight(self.quoted_by_product, path)
        if for_benchmark or for_product:
            return "benchmark" if for_benchmark > for_product else "either"
        if re.fullmatch(_ABOUT_THE_PROJECT, path) and not quotes.weight(self.quoted_at_all, path):
            return None
        return "unknown"

    @cached_property
    def quoted_by_product(self) -> set[str]:
        return self._quoted_by(self.base.sources(*SOURCES))

    @cached_property
    def quoted_at_all(self) -> set[str]:
        return self._quoted_by([path for path in self.base.files if path.endswith(SOURCES)])

    def _quoted_by(self, sources: list[str]) -> set[str]:
        others = {*sources} - self.own - {*self.plan.settings}
        return quotes.names(quotes.paths(self.base, others))


def listed_by(project: Project, settings: list[str]) -> list[str]:
    """The sources that these build settings name."""
    words = _words(project, settings)
    return [path for path in project.files if _is_imported(path, words)]


def _words(project: Project, paths: Iterable[str]) -> set[str]:
    return {*re.findall(r"\w+", " ".join(map(project.text, paths)))}


def _is_imported(path: str, words: set[str]) -> bool:
    return path.endswith(SOURCES) and os.path.basename(path).partition(".")[0] in words


def is_package(project: Project, plan: Plan, folder: str) -> bool:
    sources = project.sources(*SOURCES) if within(folder, plan.code) else []
    return any(path.startswith(f"{folder}/") for path in sources)


def _is_same(old: str, new: str) -> bool:
    return os.path.isfile(old) and os.path.isfile(new) and filecmp.cmp(old, new, shallow=False)
