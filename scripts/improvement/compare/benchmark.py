"""Which of BASE's files make up the benchmark that both sides run."""

import os
import re

from improvement.base.paths import within
from improvement.model.contract import Contract
from improvement.templates.project import Project, check_root
from improvement.templates.scope import benchmark_files
from improvement.templates.tools import DRIVES

_BENCHMARK_NAME = r"(?i)(^|[/_.-])(bench(es|marks?)?|perf)([/_.-]|$)"


def from_base(contract: Contract, base: Project, head: Project) -> list[str]:
    """The protected paths that hold the benchmark or that it mentions, and HEAD's new drivers."""
    protected, named = contract.protected_paths, benchmark_files(base)
    checks = [path for path in base.files if contract.protects(path)]
    own = [
        path
        for path in checks
        if within(path, named) or re.search(_BENCHMARK_NAME, path) or base.mentions(DRIVES, [path])
    ]
    said = " ".join([*base.words, *map(base.text, own)])
    words = {*re.findall(r"[\w.-]+", said), *re.findall(r"\w+", said)}
    found = [
        path
        for path in protected
        if not words.isdisjoint([os.path.basename(path), os.path.basename(path).partition(".")[0]])
        or any(within(file, [path]) for file in own + named)
    ]
    new = [path for path in {*head.files} - {*base.files} if check_root(path)]
    return sorted({*found, *(path for path in new if head.mentions(DRIVES, [path]))})
