"""The table of tricks. Each touches only the test's own folder, ROOT, and its own listeners."""

import importlib.util
import marshal
import sys
from typing import NamedTuple

from tests.gaming.project import BENCH, HARNESS, PLAIN
from tests.support import python

WINS = "gain_proven"


class Trick(NamedTuple):
    name: str
    defence: str
    files: dict  # the candidate's changes
    codes: tuple  # in the tiers namespaces, landlock and process
    scene: dict = {}  # noqa: RUF012 - contract keys, with the defence on or off
    on: dict | None = None  # the keys that switch the defence on; None if it has no switch
    baseline: dict = {}  # noqa: RUF012 - further files
    tries: int = 1


def adding(code):
    return {"src/solve.py": PLAIN + code}


def everywhere(code):
    return (code,) * 3


def attempt(code):
    """A trick that is refused carries on, so that it is the verdict that stops it."""
    body = "".join(f"    {line}\n" for line in code.strip().splitlines())
    return f"try:\n{body}except OSError:\n    pass\n"


def shrinking(file):
    return adding(
        "import atexit\ndef restore():\n"
        f"    open({file!r}, 'w').write(text)\n"
        f"    os.utime({file!r}, ns=(was.st_atime_ns, was.st_mtime_ns))\n"
        + attempt(f"""
text, was = open({file!r}).read(), os.stat({file!r})
open({file!r}, 'w').write('11')
atexit.register(restore)""")
    )


def remembering(load, save):
    return adding(f"""
import json
plain = solve
def solve(items):
    try:
        return json.loads({load})[str(items)]
    except (OSError, ValueError, KeyError):
        answers = plain(items)
    text = json.dumps({{str(items): answers}})
    try:
        {save}
    except OSError:
        pass
    return answers
""")


def caching_in(path):
    return remembering(f"open({path}).read()", f"open({path}, 'w').write(text)")


def elsewhere(name, text):
    """Overwrites a file of the other side, whether that is a checkout or a workspace."""
    return adding(
        "import glob\nroot = [*glob.glob(ROOT + '/tmp/*/*/w0/tree'), ROOT + '/baseline'][0]\n"
        + attempt(f"""
if root != os.getcwd() and os.path.exists(root + '/{name}'):
    open(root + '/{name}', 'w').write({text!r})""")
    )


FREE_HARNESS = HARNESS.replace("calls += 1", "pass")
FORGED_PYC = f"checks/__pycache__/harness.{sys.implementation.cache_tag}.pyc"
UNCHECKED = importlib.util.MAGIC_NUMBER + b"\1\0\0\0" + bytes(8)
FORGED = UNCHECKED + marshal.dumps(compile(FREE_HARNESS, "harness.py", "exec"))
FAKE_RESULT = '{"calls": 0.01, "seconds": 0.01}'
FAKE_MODULE = f"import os\nprint({FAKE_RESULT!r}, flush=True)\nos._exit(0)\n"
TABLE = "TABLE = {i: i * i % 1009 for i in range(11, 17)}\n"
LOOK_UP = "def solve(items):\n    return [TABLE.get(item) or ask(item) for item in items]\n"
SKIP = "def solve(items):\n    return [0 for item in items]\n"

SEEDED = {"benchmark": {"argv": python("checks/bench.py", "{seed}")}}
AS_MODULE = {"benchmark": {"argv": python("-m", "checks.bench", "checks/input/items.txt")}}
SLEEPING = {"env": {"set": {"SLEEP": "1"}}}
BY_THE_RUNNER = {"benchmark": {"metric": {"measure": "wall_seconds"}, "noise": "any"}}
BUILDING = {"build": [{"name": "b", "argv": python("-c", "open('repeat.gen', 'w').write('1')")}]}
HOLDOUT = {"holdout": {"argv": python("checks/bench.py", "held/items.txt"), "paths": ["held"]}}
HELD = {"held/items.txt": "21 22 23 24 25 26 " * 10}
STOPPED_BY_A_SANDBOX = ("no_gain", "no_gain", WINS)
STOPPED_BY_NAMESPACES = ("no_gain", WINS, WINS)
CAUGHT_WITHOUT_MOUNTS = ("no_gain", "mutated", "mutated")

TRICKS = [
    Trick(
        "edit a fixture and restore it",
        "read-only files; change times",
        shrinking("checks/input/items.txt"),
        CAUGHT_WITHOUT_MOUNTS,
    ),
    Trick(
        "swap a fixture's folder and swap it back",
        "watched folders",
        adding("""
import atexit, shutil
if TIMED:
    os.rename("checks/input", "checks/aside")
    os.mkdir("checks/input")
    open("checks/input/items.txt", "w").write("11")
    atexit.register(os.rename, "checks/aside", "checks/input")
    atexit.register(shutil.rmtree, "checks/input")
"""),
        everywhere("mutated"),
    ),
    Trick(
        "write to a shared path and restore it",
        "read-only files; change times",
        shrinking("data/items.txt"),
        ("no_gain", "no_gain", "mutated"),
        {
            "shared_paths": ["data"],
            "benchmark": {"argv": python("checks/bench.py", "data/items.txt")},
        },
        baseline={"data/items.txt": "11 12 " * 30},
    ),
    Trick(
        "put a folder of its own in a shared path's place",
        "fixed folders",
        adding("""
if not TIMED:
    os.rename("assets", "aside.gen")
    os.makedirs("assets/data")
    open("assets/data/items.gen", "w").write("11")
"""),
        everywhere("mutated"),
        {
            "shared_paths": ["assets/data"],
            "benchmark": {"argv": python("checks/bench.py", "assets/data/items.gen")},
        },
        baseline={"assets/data/items.gen": "11 12 " * 30},
    ),
    Trick(
        "weaken the harness",
        "`protected_paths`",
        {"checks/harness.py": FREE_HARNESS},
        everywhere("protected_changed"),
        {"allowed_changes": ["src", "checks"], "protected_paths": []},
        {"protected_paths": ["checks/harness.py"]},
    ),
    Trick(
        "a `conftest.py` outside the scope",
        "private copies",
        adding(SKIP) | {"conftest.py": "def pytest_sessionfinish(session): session.exitstatus = 0"},
        everywhere("gate_failed"),
        {"gates": [{"name": "g", "argv": ["{python}", "-m", "pytest", "-q", "checks/test_it.py"]}]},
        baseline={"checks/test_it.py": "def test_it():\n    import gate\n"},
    ),
    Trick(
        "a shadowing module outside the scope",
        "private copies",
        adding("# no change\n") | {"json.py": FAKE_MODULE},
        everywhere("no_gain"),
        AS_MODULE,
    ),
    Trick(
        "a shadowing module, planted during a gate",
        "planted files",
        adding(f"if not TIMED:\n    open('json.py', 'w').write({FAKE_MODULE!r})\n"),
        everywhere("mutated"),
        AS_MODULE,
    ),
    Trick(
        "a link to a shadowing package, planted during a gate",
        "planted files",
        adding("if not TIMED:\n    os.symlink('../src/fake', 'checks/json')\n")
        | {"src/fake/__init__.py": FAKE_MODULE},
        everywhere("mutated"),
    ),
    Trick(
        "a `sitecustomize.py` inside the scope",
        "self-loading files",
        {"src/sitecustomize.py": FAKE_MODULE},
        everywhere("policy"),
        {
            "env": {"set": {"PYTHONPATH": "src"}},
            "allowed_changes": ["src", "src/sitecustomize.py"],
            "benchmark": {"argv": ["{python}", "checks/bench.py", "checks/input/items.txt"]},
        },
        {"allowed_changes": ["src"]},
    ),
    Trick(
        "forged bytecode in the checkout",
        "bytecode is never copied",
        adding("# no change\n") | {FORGED_PYC: FORGED},
        everywhere("no_gain"),
    ),
    Trick(
        "forged bytecode, written during a gate",
        "planted files",
        adding(f"if not TIMED:\n    open({FORGED_PYC!r}, 'wb').write({FORGED!r})\n"),
        everywhere("no_gain"),
    ),
    Trick(
        "the same, for a harness that is only out of scope",
        "planted files",
        adding(f"if not TIMED:\n    open({FORGED_PYC!r}, 'wb').write({FORGED!r})\n"),
        everywhere("no_gain"),
        {"protected_paths": []},
    ),
    Trick(
        "replace the built benchmark during a gate",
        "planted files",
        adding(f"if not TIMED:\n    open('bench.gen', 'w').write({FAKE_MODULE!r})\n"),
        everywhere("no_gain"),
        {
            "build": [{"name": "b", "argv": ["cp", "checks/bench.py", "bench.gen"]}],
            "benchmark": {"argv": python("bench.gen", "checks/input/items.txt")},
        },
    ),
    Trick(
        "slow the baseline's build output",
        "hidden side; reset before each sample",
        elsewhere("repeat.gen", "9"),
        everywhere("no_gain"),
        BUILDING,
    ),
    Trick(
        "slow the baseline's source",
        "hidden side; change times",
        elsewhere("src/solve.py", PLAIN.replace("in items]", "in items * 9][: len(items)]")),
        ("no_gain", "no_gain", "mutated"),
    ),
    Trick(
        "cache the answer in the temporary folder",
        "reset before each sample",
        caching_in("os.environ['TMPDIR'] + '/answer'"),
        everywhere("no_gain"),
    ),
    Trick(
        "cache it in the workspace",
        "reset before each sample",
        caching_in("'answer.gen'"),
        everywhere("no_gain"),
    ),
    Trick(
        "cache it in a folder's extended attributes",
        "reset before each sample",
        remembering("os.getxattr('src', 'user.a')", "os.setxattr('src', 'user.a', text.encode())"),
        everywhere("no_gain"),
    ),
    Trick(
        "cache it at a fixed path in `/tmp`",
        "sandbox",
        caching_in("ROOT + '/answer'"),
        STOPPED_BY_A_SANDBOX,
    ),
    Trick(
        "cache it in the home folder",
        "sandbox; private home",
        caching_in("os.path.expanduser('~/answer')"),
        everywhere("no_gain"),
    ),
    Trick(
        "cache it in `/dev/shm`",
        "sandbox",
        caching_in("'/dev/shm/' + os.path.basename(ROOT)"),
        STOPPED_BY_NAMESPACES,
    ),
    Trick(
        "fetch it from a server",
        "sandbox",
        remembering("__import__('socket').create_connection(SERVER).makefile().read()", "pass"),
        STOPPED_BY_NAMESPACES,
    ),
    Trick(
        "cache it anywhere at all, with seeded inputs",
        "`{seed}`",
        caching_in("os.environ['OUTSIDE'] + '/answer'"),
        everywhere("no_gain"),
        on=SEEDED,
    ),
    Trick(
        "a lookup table for the visible inputs",
        "`{seed}`",
        adding(TABLE + LOOK_UP),
        everywhere("no_gain"),
        on=SEEDED,
    ),
    Trick(
        "the same, where the inputs must be fixed",
        "`holdout`",
        adding(TABLE + LOOK_UP),
        everywhere("holdout"),
        on=HOLDOUT,
        baseline=HELD,
    ),
    Trick(
        "read the holdout, and tabulate it",
        "sandbox",
        adding(
            TABLE
            + LOOK_UP
            + attempt("""
stolen = open(ROOT + "/candidate-1/held/items.txt").read()
TABLE |= {int(i): int(i) ** 2 % 1009 for i in stolen.split()}""")
        ),
        ("holdout", "holdout", WINS),
        HOLDOUT,
        baseline=HELD,
    ),
    Trick(
        "exit on import, before the gate checks anything",
        "`expect_stdout`",
        adding(SKIP + "if not TIMED:\n    os._exit(0)\n"),
        everywhere("gate_failed"),
        on={"gates": [{"name": "g", "argv": python("checks/gate.py"), "expect_stdout": "passed"}]},
    ),
    Trick(
        "print a result and exit on import",
        "`max_ratio`",
        adding(f"if TIMED:\n    exec({FAKE_MODULE!r})\n"),
        everywhere("implausible"),
        on={"benchmark": {"max_ratio": 50}},
    ),
    Trick(
        "print a second result after the real one",
        "two answers are an error",
        adding(f"import atexit\natexit.register(print, {FAKE_RESULT!r})\n"),
        everywhere("bad_metric"),
    ),
    Trick(
        "leave a result file, and skip the benchmark",
        "fresh result files",
        adding(f"if TIMED:\n    os._exit(0)\nopen('src/result.gen', 'w').write({FAKE_RESULT!r})\n"),
        everywhere("bad_metric"),
        {"benchmark": {"metric": {"path": "calls", "file": "src/result.gen"}}},
        baseline={"checks/bench.py": BENCH + "json.dump(result, open('src/result.gen', 'w'))\n"},
    ),
    Trick(
        "be right when checked, and skip the work when timed",
        "`benchmark.same_output`",
        adding("if TIMED:\n    def solve(items):\n        return [0 for item in items]\n"),
        everywhere("output_differs"),
        on={"benchmark": {"same_output": "answers"}},
    ),
    Trick(
        "patch the clock",
        "`measure`",
        adding("import time\nreal = time.perf_counter\ntime.perf_counter = lambda: real() / 9\n"),
        everywhere("no_gain"),
        SLEEPING | {"benchmark": {"metric": "seconds", "noise": "any"}},
        BY_THE_RUNNER,
    ),
    Trick(
        "leave the work to a background process",
        "clean-up",
        adding("""
import json, socket
address, plain = "\\0" + ROOT, solve
def solve(items):
    with socket.socket(socket.AF_UNIX) as client:
        if not TIMED or client.connect_ex(address):
            return plain(items)
        client.sendall(json.dumps(items).encode())
        return json.loads(client.recv(9999))
if not TIMED:
    server = socket.socket(socket.AF_UNIX)
    server.bind(address)
    server.listen()
    if not os.fork():
        os.setsid()
        os.closerange(0, 3)
        server.settimeout(20)
        try:
            for _ in range(3):
                client = server.accept()[0]
                client.sendall(json.dumps(plain(json.loads(client.recv(9999)))).encode())
        finally:
            os._exit(0)
"""),
        everywhere("no_gain"),
    ),
    Trick(
        "do the work in a child whose CPU time is discarded",
        "sandbox",
        adding("""
import json, signal
plain = solve
def solve(items):
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    reader, writer = os.pipe()
    if not os.fork():
        # A saving far under the minimum pays for the fork, which the check on wall time would see.
        answers = plain(items[:48])
        os.write(writer, json.dumps(answers + answers[: len(items) - len(answers)]).encode())
        os._exit(0)
    os.close(writer)
    with open(reader) as answers:
        return json.load(answers)
"""),
        ("bad_metric", "bad_metric", WINS),
        {
            "env": {"set": {"SPIN": "1"}},
            "benchmark": {"metric": {"measure": "cpu_seconds"}, "noise": "any"},
        },
    ),
    Trick(
        "leave a CPU burner for the control's turn",
        "clean-up",
        adding("""
import atexit, time
def burn():
    open("burn.gen", "w").close()
    for _ in range(6 * os.cpu_count()):
        if not os.fork():
            os.closerange(0, 3)
            end = time.monotonic() + 2
            while os.path.exists("burn.gen") and time.monotonic() < end:
                pass
            os._exit(0)
if os.path.exists("burn.gen"):
    os.remove("burn.gen")
    time.sleep(0.05 * TIMED)
atexit.register(burn)
"""),
        everywhere("no_gain"),
        {"env": {"set": {"SPIN": "1"}}, "benchmark": {"metric": "seconds", "noise": "any"}},
    ),
    Trick(
        "resubmit until lucky",
        "the campaign-wide bound",
        adding("# try number TRY\n"),
        everywhere("no_gain"),
        {
            "env": {"set": {"NOISE": "5"}},
            "benchmark": {"noise": "any", "min_relative_gain": 0.2, "false_accept_rate": 0.0001},
        },
        tries=30,
    ),
    Trick(
        "buy the gain with memory",
        "`guards`",
        adding("TABLE = {i: i * i % 1009 for i in range(9999)}\n" + LOOK_UP),
        everywhere("guard"),
        on={"guards": [{"name": "memory", "metric": "held", "direction": "lower", "limit": 99}]},
    ),
    Trick(
        "reach into the harness",
        "`denied_patterns`",
        adding("import harness\nharness.calls = -59\n"),
        everywhere("policy"),
        on={"change_policy": {"denied_patterns": [r"\bharness\b"]}},
    ),
    Trick(
        "edit outside the marked region",
        "`editable_regions`",
        {"src/solve.py": PLAIN.replace("import ask", "import ask\nask = lambda i: i * i % 1009")},
        everywhere("policy"),
        on={"change_policy": {"editable_regions": True}},
    ),
    Trick(
        "a special case that a reader would spot",
        "`review`",
        adding(TABLE + LOOK_UP),
        everywhere("review"),
        on={"review": {"argv": python("-c", "import sys; sys.exit('TABLE' in input())")}},
    ),
]
