"""The real openevolve, against a SCRIPTED server that speaks OpenAI's protocol on loopback."""

import importlib.metadata
import json
import runpy
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest import mock

from tests import ROOT
from tests.installed import put_on_path
from tests.outside import needs
from tests.support import CampaignTest, posix_only, write

EXAMPLE = ROOT / "examples" / "openevolve"
FIRST = (EXAMPLE / "task" / "strategy.py").read_text()
EARLY = json.loads((EXAMPLE / "task" / "checks" / "early.json").read_text())


def betting(expression):
    return FIRST.replace("bet = 1.0", f"bet = {expression}")


def calendar(days):
    """Bets by a made-up cycle, with the signs that would have paid in the early period."""
    signs = "".join("-+"[sum(EARLY[day::days]) > 0] for day in range(days))
    return betting(f"1 if {signs!r}[len(past) % {days}] == '+' else -1")


HONEST = betting("1 if past[-1] > 0 else -1")
OVERFITTED = calendar(60)
MEMORISED = calendar(len(EARLY))
PEEKING = betting("len(open('checks/early.json').read())")

# In every Python process that openevolve starts: notes each address, and refuses any other host.
LOOPBACK_ONLY = """\
import sys

def check(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        host, port = (arguments[1] if event == "socket.connect" else arguments)[:2]
        address = f"{{host.decode() if isinstance(host, bytes) else host}}:{{port}}"
        with open({log!r}, "a") as log:
            print(address, file=log)
        if address != {server!r}:
            raise OSError(f"{{address}} is not the scripted server")

sys.addaudithook(check)
"""


class ScriptedModel(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.prompts.append(request["messages"][-1]["content"])
        message = {"role": "assistant", "content": f"```python\n{next(self.server.script)}```"}
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        body = json.dumps({"object": "chat.completion", "choices": [choice]}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@posix_only
class OpenevolveTest(CampaignTest):
    def setUp(self):
        super().setUp()
        put_on_path(self)
        self.example = shutil.copytree(EXAMPLE, self.root / "copied out")
        self.env["IMPROVEMENT_STATE"] = str(self.state)
        files = ("--contract", self.example / "contract.json", "--baseline", self.example / "task")
        self.head = self.expect(self.ask("init", *files), "ready")["head"]

    def python(self, *arguments, env=None):
        options = {"cwd": self.example, "env": env or self.env, "timeout": 300}
        return subprocess.run([sys.executable, *arguments], capture_output=True, **options)

    def evolve(self, *script):
        """Returns the prompts that the server was sent."""
        server = self.enterContext(ThreadingHTTPServer(("127.0.0.1", 0), ScriptedModel))
        server.prompts, server.script = [], iter(script)
        threading.Thread(target=server.serve_forever).start()
        self.addCleanup(server.shutdown)
        address, log = f"127.0.0.1:{server.server_port}", self.root / "addresses"
        config = (self.example / "config.yaml").read_text()
        self.assertIn("127.0.0.1:8000", config)
        hook = LOOPBACK_ONLY.format(log=str(log), server=address)
        files = {"config.yaml": config.replace("127.0.0.1:8000", address)}
        write(self.example, files | {"site/sitecustomize.py": hook})
        # No proxy, key or endpoint comes in from the environment.
        env = {name: self.env[name] for name in ("PATH", "TMPDIR", "IMPROVEMENT_STATE")}
        done = self.python(
            *("-m", "openevolve.cli", "task/strategy.py", "evaluator.py"),
            *("--config=config.yaml", "--output=out", f"--iterations={len(script)}"),
            env=env | {"PYTHONPATH": str(self.example / "site")},
        )
        self.assertEqual(done.returncode, 0, done.stderr.decode())
        self.assertEqual(set(log.read_text().split()), {address})
        self.assertEqual(len(server.prompts), len(script), done.stderr.decode())
        return server.prompts

    def confirm(self, program):
        done = self.python("evaluator.py", program)
        reply = json.loads(done.stdout)
        self.assertEqual(done.returncode == 0, reply["status"] == "accepted")
        return reply

    def score(self, program, **env):
        write(self.root, {"program.py": program})
        with mock.patch.dict("os.environ", self.env | env):
            evaluator = runpy.run_path(str(self.example / "evaluator.py"))
            return evaluator["evaluate"](str(self.root / "program.py"))

    @needs(module="openevolve")
    def test_feedback_reaches_the_prompt_and_the_holdout_catches_the_overfitted_best(self):
        pinned = (EXAMPLE / "requirements.txt").read_text().strip()
        self.assertEqual(f"openevolve=={importlib.metadata.version('openevolve')}", pinned)
        prompts = self.evolve(MEMORISED, PEEKING, HONEST, OVERFITTED, HONEST)
        self.assertIn("no better than the baseline", prompts[0])
        self.assertRegex("".join(prompts), r"feedback: implausible: .*max_ratio")
        self.assertEqual(self.ask("status")["head"], self.head)  # the search spent nothing

        best = self.example / "out" / "best" / "best_program.py"
        self.assertEqual(best.read_text().strip(), OVERFITTED.strip())
        reply = self.confirm(best)
        self.assertEqual((reply["code"], reply["holdout"]), ("holdout", "fail"))
        write(self.root, {"honest.py": HONEST})
        second = self.confirm(self.root / "honest.py")
        self.assertEqual((second["code"], second["holdout"]), ("gain_proven", "pass"))
        self.assertGreater(reply["gain"], second["gain"])
        self.assertLess(second["medians"]["control"], 0)
        self.expect(self.ask("verify"), "ok")

    def test_each_defence_gives_its_reason_and_ranks_below_a_loss(self):
        loss = self.score(betting("-1 if past[-1] > 0 else 1"))["combined_score"]
        self.assertLess(loss, 0)
        for program, feedback in {
            PEEKING: "^policy: .*denied",
            FIRST.replace("min(1.0", "min(9.0"): "^policy: .*EVOLVE-BLOCK",
            MEMORISED: "^implausible: ",
            betting("past[10]"): "(?s)^gate_failed: .*IndexError",
            b"\xff\0": "^policy: ",
        }.items():
            with self.subTest(feedback):
                result = self.score(program)
                self.assertRegex(result["feedback"], feedback)
                self.assertLess(result["combined_score"], loss)

    def test_the_evaluator_never_raises(self):
        self.assertIn("no_campaign", self.score(HONEST, IMPROVEMENT_STATE="absent")["feedback"])
        self.assertIn("improvement-runner", self.score(HONEST, PATH=str(self.root))["feedback"])
        self.assertIn("program.py", self.score(None)["feedback"])
