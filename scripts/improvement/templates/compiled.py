"""Projects that cargo, Go, make or CMake builds. The benchmark's program is built in `build`."""

import os
from itertools import takewhile

from improvement.base.errors import Stop
from improvement.calibrate.compiling import GO_TESTS, cargo_build
from improvement.calibrate.cures import anchored
from improvement.templates import passes
from improvement.templates.project import Plan, Project, check_root, tops, tree_path

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
C_FAMILY = (".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".hxx", ".S", ".cu", ".f90", ".zig")
_OUTPUT = ["*.o", "*.obj", "*.a", "*.so", "*.so.[0-9]*", "*.dylib", "*.dSYM/", "*.exe"]
_GO_PROGRAM = "benchmark.exe"  # Windows needs the ending, and the others do not mind it
# Many a hand-made suite prints its failures and exits with 0, and so does make with nothing to do.
NO_FAILURE = (
    r"\A(?![\s\S]*(^[^\w\n]*(not ok|FAIL(ED|URE)?)\b(?![: ]*0\b)|\bFAIL(ED)?[^\w\n]*$"
    r"|(?i:(?<!: )\b[1-9]\d* (\w+ )?fail(ed|ures?)\b(?!:)|\bfail(ed|ures?): *[1-9])"
    r"|^make: .*(Nothing to be done|is up to date)))"
)


def cargo(project: Project) -> Plan:
    manifests = [path for path in project.files if f"/{path}".endswith("/Cargo.toml")]
    crates = [path.removesuffix("Cargo.toml") for path in manifests]
    sources = project.sources(".rs")
    options = ["--release", "--offline"]
    options += ["--workspace"] * project.mentions(r"^\[workspace\]", ["Cargo.toml"])
    rust = [path for path in project.files if path.endswith(".rs")]
    has_tests = project.mentions(r"#\[(\w+::)?test\b|^\s*//[/!] ```", rust)
    if project.mentions(r"#\[(\w+::)?test\b", (path for path in rust if not check_root(path))):
        project.assumed.append("tests inside source files can be changed; those in tests/ cannot")
    own = cargo_build(project.words) or _cargo_target(project.program)
    return Plan(
        code=[f"{c}src" for c in crates if any(path.startswith(f"{c}src/") for path in sources)],
        build={"release": ["cargo", "build", *options]} | ({"benchmark": own} if own else {}),
        tests=["cargo", "test", *options] if has_tests else None,
        passes=passes.CARGO,
        settings=[*manifests, *(f"{crate}build.rs" for crate in crates), "Cargo.lock", ".cargo"],
        ignore=["/target/"] + ["/Cargo.lock"] * ("Cargo.lock" not in project.files),
        denied=[r"#\[ignore\b"],
        env={"CARGO_NET_OFFLINE": "true"},
    )


def _cargo_target(program: str) -> list[str] | None:
    """Builds a program in target/ that the release build leaves out."""
    match program.removesuffix(".exe").split("/"):
        case ["target", profile, *rest] if profile != "release" or len(rest) > 1:
            example = ["--example", rest[-1]] if len(rest) > 1 else []
            return ["cargo", "build", "--profile", profile.replace("debug", "dev"), *example]
    return None


def go(project: Project) -> Plan:
    build, drivers = {"packages": ["go", "build", "./..."]}, []
    if project.argv[:2] == ["go", "run"] and project.argv[2:]:
        files = [*takewhile(lambda word: word.endswith(".go"), project.argv[2:])]
        if not (target := files or project.argv[2:3])[0].startswith("-"):
            project.argv[: 2 + len(target)] = [f"./{_GO_PROGRAM}"]
            project.assumed.append("`go run` links at every start, so it became a build step")
            build["benchmark"] = ["go", "build", "-o", _GO_PROGRAM, *target]
            drivers = files or _go_mains(project, target[0])
    elif project.words[:2] == ["go", "test"]:
        build["tests"] = GO_TESTS
    else:
        for program in project.built_programs():
            build[program] = ["go", "build", "-o", program, _go_package(project, program)]
    tests = [path for path in project.files if path.endswith("_test.go")]
    has_tests = project.mentions(r"^func (Test|Example|Fuzz)", tests)
    return Plan(
        code=tops(project.sources(".go", ".s")),
        build=build,
        tests=["go", "test", "-v", "-count=1", "./..."] if has_tests else None,
        passes=passes.GO,
        settings=["go.mod", "go.sum", "go.work"],
        ignore=["*.test", "*.prof", *_programs(project)],
        drivers=[tree_path(path) for path in drivers],
        denied=[r"\bfunc TestMain\(", r"\btesting\.Testing\("],
        # A copy has no .git to stamp the program with, and the sandbox has no network.
        env={"GOFLAGS": "-buildvcs=false", "GOPROXY": "off"},
    )


def _go_mains(project: Project, package: str = "") -> list[str]:
    """The files that hold a `main`: all of them, or that of a package, given by either path."""
    return [
        path
        for path in project.files
        if path.endswith(".go")
        and not path.startswith("vendor/")
        and (not package or f"/{tree_path(package)}".endswith(f"/{os.path.dirname(path) or '.'}"))
        and project.mentions(r"^func main\(", [path])
        and not project.mentions(r"^//\s*(go:|\+)build ignore", [path])
    ]


def _go_package(project: Project, program: str) -> str:
    folders = [os.path.dirname(path) for path in _go_mains(project)]
    name = os.path.basename(program).removesuffix(".exe")
    alike = [folder for folder in folders if os.path.basename(folder) == name]
    if len(found := alike or [folder for folder in folders if not folder] or folders) == 1:
        return f"./{found[0]}"
    raise Stop(
        "usage",
        f"no main package is known to build {program}; give --benchmark as `go run ./PACKAGE ...`",
    )


def make(project: Project) -> Plan:
    own = [name for name in MAKEFILES if name in project.files]
    rules = own or ["Makefile.in"]
    targets = (t for t in ("test", "check", "tests") if project.mentions(rf"^{t} *:(?!=)", rules))
    target = next(targets, None)
    build = ({} if own else {"configure": ["sh", "configure"]}) | {"all": ["make"]}
    if programs := project.built_programs():  # the default goal may leave them out
        build["benchmark"] = ["make", *programs]
    return Plan(
        code=tops(project.sources(*C_FAMILY)),
        build=build,
        tests=["make", target] if target else None,
        expect=NO_FAILURE,
        settings=[p for p in project.files if os.path.basename(p) in MAKEFILES or p[-3:] == ".mk"],
        ignore=[*_OUTPUT, "*.d", "!*.d/", *_programs(project)],
    )


def cmake(project: Project) -> Plan:
    folder = cmake_folder(project) or "build"
    lists = [path for path in project.files if path.endswith(("CMakeLists.txt", ".cmake"))]
    tests = ["ctest", "--test-dir", folder, "-C", "Release", "--output-on-failure"]
    jobs = ["--parallel", "4"]  # with no number, make would start every job at once
    return Plan(
        code=tops(project.sources(*C_FAMILY)),
        build={
            "configure": ["cmake", "-S", ".", "-B", folder, "-DCMAKE_BUILD_TYPE=Release"],
            "all": ["cmake", "--build", folder, "--config", "Release", *jobs],
        },
        tests=tests if project.mentions(r"(?i)\b(add_test|\w+_discover_tests)\b", lists) else None,
        passes=passes.CTEST,
        settings=lists,
        ignore=[anchored(folder) + "/", "/compile_commands.json"],
    )


def cmake_folder(project: Project) -> str | None:
    """The folder without sources that the benchmark's program lies in."""
    folders = tops(path for path in project.built_programs() if "/" in path)
    return next((name for name in folders if name not in tops(project.files)), None)


def _programs(project: Project) -> list[str]:
    """Patterns for the benchmark's, and for those built in the checkout.

    Also for those that a .gitignore hides, since it does not count in a protected folder.
    """
    paths = (
        tree_path(os.path.join(folder, name))
        for folder in {os.path.dirname(path) for path in project.files}
        for name in os.listdir(os.path.join(project.root, folder))
        if "." not in name
    )
    return sorted(map(anchored, {*project.built_programs(), *filter(project.is_binary, paths)}))
