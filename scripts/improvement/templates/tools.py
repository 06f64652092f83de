"""The benchmark tools: how each is recognised, asked for a short sample, and read.

The runner does the repeating, so a sample need only be long enough for the tool's own timer.
In the patterns of commands, NUL stands between tokens.
"""

from improvement.base.errors import Json
from improvement.calibrate.tool import Recipe, Tool

_AMOUNT = r"(?P<value>\S+) (?P<unit>\S+)"
_REST = r"(?s:.*)"
_BY_POSITION = "(?P<name>)"


def _program(name: str) -> str:
    return rf"(?:^|[\0/\\])(?:{name})(?:\.exe|\.cmd)?(?=\0|$)"


def _lines(pattern: str) -> Json:
    return {"pattern": pattern}


def _file(path: str, name: str = "") -> Json:
    return {"path": path, "file": "{out}"} | ({"name": name} if name else {})


_PYTEST = _program("pytest")
_PYTEST_SHORT = ("--benchmark-max-time=0.05", "--benchmark-min-rounds=3")
_PYTEST_FILE = _file("benchmarks[*].stats.median", "name")
PYTEST_BENCHMARK = Tool(
    "pytest-benchmark",
    r"^Name \(time in \w+\)",
    (
        Recipe(
            _PYTEST_FILE,
            command=_PYTEST + _REST,
            flags=("--benchmark-only", "--benchmark-json={out}"),
            short=_PYTEST_SHORT,
        ),
        Recipe(
            _PYTEST_FILE,
            variable=("PYTEST_ADDOPTS", " ".join(["--benchmark-json={out}", *_PYTEST_SHORT])),
        ),
    ),
    certain=rf"{_PYTEST}{_REST}\0--benchmark-(?!disable(\0|$)|skip)",
    likely=_PYTEST,
    length=r"--benchmark-(max-time|min-rounds)",
    source=r"\bdef test\w*\([^)]*\bbenchmark\b",
)

_PYPERF_COMMAND = _program("pyperf") + r"\0(?:timeit|command)"
_PYPERF_FLAGS = Recipe(
    _file("benchmarks[*].runs[*].values[*]", "metadata.name"),
    command=_PYPERF_COMMAND,
    flags=("--output", "{out}"),
    short=("--processes=1", "--values=3", "--warmups=1", "--min-time=0.02"),
)
PYPERF = Tool(
    "pyperf",
    r"\bMean \+- std dev: ",
    (
        _PYPERF_FLAGS,
        _PYPERF_FLAGS._replace(command=_program(r"(python|pypy)[\d.]*|\{python\}") + _REST),
        Recipe(_lines(rf"^(?P<name>.*?)(?:: )?Mean \+- std dev: {_AMOUNT}")),
    ),
    certain=_PYPERF_COMMAND,
    length=r"\0(-[pnl]|--(processes|values|loops|min-time|fast|rigorous))",
    source=r"^(import|from) pyperf\b",
)

_GO_TEST = _program("go") + r"\0test"
# The count of cores stays in a name, since nothing tells it from the end of `size-10`.
_GO_LINES = _lines(r"^(?P<name>Benchmark\S*|)\s+\d+\s+(?P<value>\S+) (?P<unit>ns/op)")
GO = Tool(
    "go test -bench",
    r"\s\d+\s+[\d.]+ ns/op\b",
    (
        # The command's own -run and -benchtime come later, and so prevail.
        Recipe(_GO_LINES, command=_GO_TEST, flags=("-run=^$",), short=("-benchtime=50ms",)),
        Recipe(_GO_LINES, variable=("GOFLAGS", "-run=^$ -benchtime=50ms")),
        Recipe(_GO_LINES),
    ),
    certain=rf"{_GO_TEST}{_REST}\0--?bench(=|\0)",
    length=r"\0--?benchtime",
    source=r"^func Benchmark\w*\(\w+ \*testing\.B\)",
)

_CARGO_BENCH = _program("cargo") + r"(?:\0\+[^\0]+)?\0bench(?=\0|$)"
# A long name stands on a line of its own.
_CRITERION_LINES = _lines(rf"^(?P<name>\S.*?|)\n? +time: +\[\d\S* \S+ {_AMOUNT} ")


def _criterion(warm_up: str, measurement: str) -> tuple[Recipe, ...]:
    short = ("--warm-up-time", warm_up, "--measurement-time", measurement)
    few = ("--sample-size", "10", "--nresamples", "1001")
    return tuple(
        Recipe(_CRITERION_LINES, command=_CARGO_BENCH + rest, flags=flags, short=short + few)
        for rest, flags in (
            (r"(?=.*\0--(\0|$)).*", ()),
            (r"(?!.*\0--(\0|$))(?=.*\0--bench\b).*", ("--",)),
            # The library's own harness would refuse Criterion's flags.
            (r"(?!.*\0--(\0|$)|.*\0--bench\b).*", ("--bench", "*", "--")),
        )
    )


CRITERION = Tool(
    "Criterion",
    r"\btime: +\[\d\S* \S+ \d\S* \S+ \d\S* \S+\]",
    # Older versions take whole seconds only.
    (*_criterion("0.05", "0.1"), *_criterion("1", "1"), Recipe(_CRITERION_LINES)),
    likely=_CARGO_BENCH,
    length=r"\0--(warm-up-time|measurement-time|sample-size|nresamples|quick)",
    source=r"\bcriterion_(main|group)!",
)

LIBTEST = Tool(
    "Rust's bench harness",
    r"\.\.\. bench: +[\d,.]+ ns/iter",
    (Recipe(_lines(rf"^test (?P<name>.+?) +\.\.\. bench: +{_AMOUNT}")),),
)

# With repetitions, rows of statistics follow, which are not benchmarks.
_GOOGLE_LINES = _lines(
    r"^(?!\S+_(?:stddev|cv) )(?P<name>\S.*?) +(?P<value>\d\S*) (?P<unit>[num]?s) +\d\S* \w+ +\d+"
)
GOOGLE_BENCHMARK = Tool(
    "Google Benchmark",
    r'^Benchmark +Time +CPU +Iterations|^ +"real_time": ',
    tuple(
        Recipe(metric, variable=variable)
        for variable in (("BENCHMARK_MIN_TIME", "0.02"), None)
        for metric in (_GOOGLE_LINES, {"path": "benchmarks[*].real_time", "name": "name"})
    ),
    likely=r"\0--benchmark_",
    source=r"\bbenchmark/benchmark\.h\b",
)

# Its median is a whole number of the timer's ticks, which is too coarse for a short function.
_VITEST_FILE = _file("files[*].groups[*].benchmarks[*].mean", "name")
_VITEST_BENCH = _program("vitest") + r"\0bench(?=\0|$)"
_TO_FILE = ("--outputJson", "{out}")
# Rows go by their position, since two groups may use one name.
_VITEST_ROW = r"^ +\u00b7 (?P<name>).+? +(?P<value>[\d,.]+)(?: +[\d,.]+){7} +\u00b1"
VITEST = Tool(
    "vitest",
    r"^ +name +hz +min +max +mean\b",
    (
        Recipe(_VITEST_FILE, command=_VITEST_BENCH, flags=_TO_FILE),
        Recipe(_VITEST_FILE, command=_program("npm") + _REST, flags=("--", *_TO_FILE)),
        Recipe(_VITEST_FILE, command=_program("npm|pnpm|yarn") + _REST, flags=_TO_FILE),
        Recipe(_lines(_VITEST_ROW), "higher"),
    ),
    certain=_VITEST_BENCH,
    source=r"""\bimport\s*\{[^}]*\bbench\b[^}]*\}\s*from\s*["']vitest["']""",
)

_HYPERFINE_TIME = r"Time \((?:mean \S \S|abs \S)\):"
HYPERFINE = Tool(
    "hyperfine",
    _HYPERFINE_TIME,
    (
        Recipe(
            _file("results[*].median", "command"),
            command=_program("hyperfine"),
            flags=("--export-json", "{out}"),
            short=("--min-runs=2", "--max-runs=5"),
        ),
        Recipe(_lines(rf"^(?:Benchmark #?\d+: )?(?P<name>.*)\n? +{_HYPERFINE_TIME} +{_AMOUNT}")),
    ),
    certain=_program("hyperfine"),
    length=r"\0(-[rmM]|--(min-|max-)?runs)",
)

_JMH_MODES = "avgt|sample|ss|thrpt"


def _jmh_rows(modes: str) -> Json:
    score = r"(?:\d+ +)?(?P<value>[\d.]+) +(?:\S +\S+ +)?(?P<unit>\S+)$"
    # A row of another mode matches with no value, so that a mixed table is not read in part.
    return _lines(rf"^(?P<name>[^\s:]+(?: .*?)?) +(?:(?:{modes}) +{score}|(?:{_JMH_MODES}) +\d)")


_JMH_COMMAND = _program("java") + r".*(?:org\.openjdk\.jmh\.Main|benchmarks\.jar|jmh\.jar)(?=\0|$)"
JMH = Tool(
    "JMH",
    r"^Benchmark +(\(.*\) +)?Mode +(Cnt +)?Score\b",
    (
        Recipe(
            _file("[*].primaryMetric.score", "benchmark"),
            command=_JMH_COMMAND + r"(?!.*\0-bm\0).*",
            flags=("-bm", "avgt", "-foe", "true", "-rf", "json", "-rff", "{out}"),
            short=("-f", "1", "-wi", "3", "-w", "200ms", "-i", "2", "-r", "200ms"),
        ),
        Recipe(_jmh_rows("avgt|sample|ss")),
        Recipe(_jmh_rows("thrpt"), "higher"),
    ),
    likely=_JMH_COMMAND,
    length=r"\0-(f|wi?|i|r)\0",
    source=r"^import org\.openjdk\.jmh\b",
)

_TIMEIT_COMMAND = r"\0-m\0?timeit(?=\0)"
_TIMEIT_LINE = rf"\d loops?, best of \d+: {_AMOUNT} per loop"
TIMEIT = Tool(
    "timeit",
    r"\d+ loops?, best of \d+: \S+ \w+ per loop",
    (
        Recipe(_lines(_TIMEIT_LINE), command=_TIMEIT_COMMAND, short=("--repeat=1",)),
        Recipe(_lines(_TIMEIT_LINE)),
        Recipe(_lines(_BY_POSITION + _TIMEIT_LINE)),
    ),
    certain=_TIMEIT_COMMAND,
    length=r"\0(-r|--repeat)",
)

# Valgrind reports on standard error, which no reader reads.
_CACHEGRIND_FLAGS = ("--log-fd=1", "--cachegrind-out-file={out}")
_INSTRUCTIONS = r"\d== I\s+refs:\s+(?P<value>\S+)"
_VALGRIND_OPTS = ("VALGRIND_OPTS", " ".join(_CACHEGRIND_FLAGS))
CACHEGRIND = Tool(
    "cachegrind",
    r"==\d+== I\s+refs:",
    (
        Recipe(_lines(_INSTRUCTIONS), command=_program("valgrind"), flags=_CACHEGRIND_FLAGS),
        Recipe(_lines(_INSTRUCTIONS), variable=_VALGRIND_OPTS),
        Recipe(_lines(_BY_POSITION + _INSTRUCTIONS), variable=_VALGRIND_OPTS),
    ),
    likely=_program("valgrind") + r".*\0--tool=cachegrind",
    own_lines=r"(==|--)\d+(==|--)",
)

TOOLS = (
    *(PYTEST_BENCHMARK, PYPERF, GO, CRITERION, LIBTEST, GOOGLE_BENCHMARK),
    *(VITEST, HYPERFINE, JMH, TIMEIT, CACHEGRIND),
)
DRIVES = "|".join(tool.source for tool in TOOLS if tool.source)  # marks a file that drives any
