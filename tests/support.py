"""A tiny project, and the real command line to run on it."""

import functools
import importlib.util
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

from improvement.contract.load import load_contract
from tests import ROOT

RUNNER = str(ROOT / "scripts" / "improvement_runner.py")
POSIX = os.name == "posix"
posix_only = unittest.skipUnless(POSIX, "needs a POSIX system")
linux_only = unittest.skipUnless(sys.platform == "linux", "needs Linux")


def python(*arguments):
    """A command that starts quickly: no site packages, and the tree first on the path."""
    return ["{python}", "-S", *arguments]


def work(cost=100, answer=42, extra=""):
    """The file that candidates change. Its cost is exact, so that no verdict is left to chance."""
    return {"src/work.py": f"COST = {cost}\nANSWER = {answer}\n{extra}"}


PROJECT = {
    **work(),
    "checks/gate.py": "import sys\nsys.path[0] = 'src'\nimport work\nassert work.ANSWER == 42\n",
    "checks/bench.py": (
        "import sys\nsys.path[0] = 'src'\nimport work\nprint('{\"cost\": %s}' % (work.COST,))\n"
    ),
    "README": "not to be changed\n",
}
CONTRACT = {
    "schema_version": 1,
    "objective": "Lower the cost",
    "source_paths": ["."],
    "allowed_changes": ["src"],
    "protected_paths": ["checks"],
    "gates": [{"name": "answer", "argv": python("checks/gate.py")}],
    "benchmark": {
        "argv": python("checks/bench.py", "{seed}"),
        "metric": "cost",
        "direction": "lower",
        "min_relative_gain": 0.05,
        "repeats": 3,
        "noise": "normal",
        "soak_seconds": 0,
        "exclusive": False,
    },
    "limits": {
        "max_rounds": 20,
        "max_no_gain": 20,
        "wall_seconds": 600,
        "command_seconds": 60,
        "output_bytes": 1_000_000,
    },
}


def merged(base, changes):
    """Objects merge key by key, and None removes a key."""
    result = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, dict) and isinstance(base.get(key), dict)
        result[key] = merged(base[key], value) if nested else value
    return {key: value for key, value in result.items() if value is not None}


def contract_of(**changes):
    """The tests' contract as a value. The changes are not checked."""
    return load_contract(json.dumps(CONTRACT).encode())._replace(**changes)


def write(root, files):
    """Text or bytes are a file's content, and None deletes it."""
    for name, content in files.items():
        path = Path(root, name)
        if content is None:
            path.unlink(missing_ok=True)
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {condition}")
        time.sleep(0.005)
    return result


class Reply(dict):
    exit_code: int
    size: int


class CampaignTest(unittest.TestCase):
    runner = (RUNNER,)  # or a script that sets a scene and then runs it

    def setUp(self):
        self.root = Path(tempfile.mkdtemp(prefix="ir-")).resolve()
        self.addCleanup(shutil.rmtree, self.root, ignore_errors=True)
        self.baseline, self.state = self.root / "baseline", self.root / "state"
        (self.root / "tmp").mkdir()
        self.env = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
        self.env["TMPDIR"] = str(self.root / "tmp")
        self._candidates = 0

    def command(self, *arguments):
        return [sys.executable, "-S", *self.runner, *map(str, arguments)]

    def start(self, *arguments, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen(self.command(*arguments), env=self.env, **pipes | options)
        self.addCleanup(lambda: process.poll() is None and (process.kill(), process.communicate()))
        return process

    def finish(self, process):
        """Every reply of every test is held to the form that the manual promises."""
        out, err = process.communicate(timeout=300)
        self.assertEqual(err.decode(errors="replace"), "")
        reply = Reply(json.loads(out))
        reply.exit_code, reply.size = process.returncode, len(out)
        limits = {"failure": 4096, "problems": 4096, "recent": 2048, "started": 2048}
        self.assertLess(reply.size, max(limits.get(key, 1024) for key in reply), reply)
        self.assertNotEqual(reply.get("code"), "internal", reply)
        check_reply(reply)
        return reply

    def cli(self, *arguments, **options):
        return self.finish(self.start(*arguments, **options))

    def try_init(self, files=None, *flags, **contract):
        write(self.baseline, PROJECT | (files or {}))
        file = self.root / "contract.json"
        file.write_text(json.dumps(merged(CONTRACT, contract)))
        where = ("--baseline", self.baseline, "--state", self.state)
        return self.cli("init", "--contract", file, *where, *flags)

    def init(self, files=None, *flags, **contract):
        reply = self.try_init(files, *flags, **contract)
        self.assertEqual((reply["status"], reply.exit_code), ("ready", 0), reply)
        return reply

    def candidate(self, files):
        """A copy of the baseline with these changes."""
        self._candidates += 1
        folder = self.root / f"candidate-{self._candidates}"
        shutil.copytree(self.baseline, folder, symlinks=True)
        write(folder, files)
        return folder

    def evaluate(self, candidate, *flags):
        """`candidate` is a folder, or the changes to make in a fresh copy."""
        folder = self.candidate(candidate) if isinstance(candidate, dict) else candidate
        return self.cli("evaluate", "--state", self.state, "--candidate", folder, *flags)

    def ask(self, command, *flags):
        return self.cli(command, "--state", self.state, *flags)

    def record(self, number):
        return json.loads((self.state / f"rounds/{number:03}/round.json").read_bytes())

    def expect(self, reply, code, *words):
        """The reply has that code and the exit status that goes with it, and says those words."""
        self.assertEqual(reply.get("code", reply["status"]), code, reply)
        done = code in ("gain_proven", "holds", "ok", "ready")
        self.assertEqual(reply.exit_code, 0 if done else 1, reply)
        for word in words:
            self.assertIn(word, json.dumps(reply))
        return reply


def check_reply(reply):
    """Holds a reply to its schema, where jsonschema is installed, as it is in CI."""
    if validator := _reply_validator():
        validator.validate(dict(reply))


@functools.cache
def _reply_validator():
    if not importlib.util.find_spec("jsonschema"):
        return None
    import jsonschema

    schema = json.loads((ROOT / "contracts" / "reply.schema.json").read_bytes())
    return jsonschema.Draft202012Validator(schema)
