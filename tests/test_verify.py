import os
import random
import shutil
import subprocess
import sys
from pathlib import Path
from subprocess import PIPE

from improvement.model.codec import decode, encode
from improvement.model.record import Incumbent
from improvement.model.series import Series
from improvement.state import records, summary
from improvement.verdict import plan
from improvement.verdict.series import decide
from tests.evidence import (
    BEST,
    FAILED_GATE,
    FIXTURE,
    GUARDED,
    HEAD,
    INTERRUPTED,
    LOST,
    PROTECTED,
    WON,
    EvidenceTest,
    contents,
    corruptions,
)
from tests.manual import shell_blocks
from tests.outside import needs
from tests.support import PROJECT, RUNNER, posix_only, python, work, write


class Received(EvidenceTest):
    def test_format_1_verifies_and_exports(self):
        """Never remake the fixture to pass this: users hold directories like it."""
        self.state = FIXTURE / "state"
        before = contents(self.state)
        reply = self.expect(self.ask("verify", "--head", HEAD), "ok")
        self.assertEqual((reply["rounds"], reply["pinned_rounds"], reply["incumbent"]), (7, 7, 7))
        self.expect(self.ask("export", "--tree", self.root / "tree"), "ok")
        wanted = {
            "work.py": b"COST = 60\nMEMORY = 10\nANSWER = 42\n",
            "table.bin": bytes(range(32)),
            "run.sh": b"#!/bin/sh\n",
        }
        self.assertEqual(contents(self.root / "tree/src"), wanted)
        self.expect(self.ask("export", "--patch", self.root / "patch"), "ok")
        self.assertIn(b"-COST = 100\n+COST = 60\n", (self.root / "patch").read_bytes())
        self.assertEqual(contents(self.state), before)

    def test_format_1_with_the_other_keys_readers_and_codes(self):
        self.state, head = FIXTURE / "child", (FIXTURE / "child.head").read_text()
        self.assertEqual(self.expect(self.ask("verify", "--head", head), "ok")["incumbent"], 12)
        self.expect(self.ask("export", "--patch", self.root / "patch"), "ok")
        self.assertIn(b"-SCORE = -2\n+SCORE = 3\n", (self.root / "patch").read_bytes())
        self.expect(self.ask("report", "--out", self.root / "report.html"), "ok")
        self.assertEqual(self.ask("status")["lineage"]["parent_head"], HEAD)

    def test_a_moved_read_only_copy_verifies_with_nothing_run_or_written(self):
        noisy = "import sys; print('==== control, seed 1: []', file=sys.stderr)\n"
        bench = PROJECT["checks/bench.py"] + "print(work.COST, file=open(sys.argv[1], 'w'))"
        self.init(
            {"checks/bench.py": bench},
            build=[{"name": "nothing", "argv": python("-c", "pass")}],
            benchmark={
                "argv": python("checks/bench.py", "{out}"),
                "metric": {"pattern": r"^(\d+)$", "file": "{out}"},
                "warmup": 1,
            },
        )
        self.expect(self.evaluate(work(50, extra=noisy)), "gain_proven")
        self.expect(self.evaluate(work(60)), "no_gain")
        self.state = Path(shutil.move(self.state, self.root / "elsewhere"))
        for folder in (self.baseline, *self.root.glob("candidate-*")):
            shutil.rmtree(folder)
        for path in self.state.rglob("*"):
            path.chmod(0o400 if path.is_file() else 0o500)
            self.addCleanup(path.chmod, 0o700)
        # Root ignores permissions, so the interpreter's audit hook stands guard as well.
        guard = f"""
import os, runpy, sys
def refuse(event, arguments):
    writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    starts = ("os.fork", "os.exec", "os.posix_spawn", "os.system", "subprocess.", "_winapi.")
    if writes or event.startswith((*starts, "os.mkdir", "os.rename", "os.remove")):
        os._exit(9)
sys.addaudithook(refuse)
sys.path[0] = os.path.dirname({RUNNER!r})
runpy.run_path({RUNNER!r}, run_name="__main__")
"""
        self.runner = ("-B", "-c", guard)
        self.assertEqual(self.expect(self.ask("verify"), "ok")["rounds"], 2)

    def test_another_python_comes_to_the_same_verdicts(self):
        other = os.environ.get("IMPROVEMENT_OTHER_PYTHON")
        if not other:
            self.skipTest("IMPROVEMENT_OTHER_PYTHON names no interpreter")
        command = [other, RUNNER, "verify", "--state", FIXTURE / "state", "--head", HEAD]
        self.expect(self.finish(subprocess.Popen(command, stdout=PIPE, stderr=PIPE)), "ok")


class Damage(EvidenceTest):
    def setUp(self):
        super().setUp()
        self.receive()

    def test_a_sample_of_corruptions(self):
        for name, content in random.Random(3).sample(list(corruptions(contents(self.state))), 4):
            self.expect_named(name, content)

    def test_it_says_what_is_still_sound(self):
        table = self.record(WON)["candidate"]["changes"]["src/table.bin"][-64:]
        write(self.state, {f"snapshots/objects/{table}": "x", "rounds/004/more.log": "x"})
        reply = self.expect(self.ask("verify"), "corrupt", table, "rounds/004/more.log")
        self.assertEqual(reply["sound"], {"baseline": True, "rounds": "2-3, 5-6"})

    def test_what_is_sound_can_still_be_pinned_and_exported(self):
        head = self.record(FAILED_GATE)["previous"]
        write(self.state, {"rounds/003/round.json": "x", "state.json": "x"})
        reply = self.expect(self.ask("verify", "--head", head), "corrupt", "delete it")
        self.assertEqual(reply["pinned_rounds"], WON)
        reply = self.expect(self.ask("export", "--round", WON, "--tree", self.root / "a"), "ok")
        self.assertEqual(reply["head"], head)
        self.expect(self.ask("export", "--round", BEST, "--tree", self.root / "b"), "corrupt")

    def test_a_mistyped_head_is_not_called_a_rewrite(self):
        for head in (HEAD[:12], f'"{HEAD}"'):
            reply = self.ask("verify", "--head", head)
            self.assertEqual((reply["code"], reply.exit_code), ("usage", 2))

    def test_lost_rounds_are_named(self):
        for lost in ("007", "002"):
            shutil.rmtree(self.state / "rounds" / lost)
            self.expect(self.ask("verify"), "corrupt", f"rounds/{lost}/round.json is missing")

    def test_a_head_exposes_a_rollback_and_a_rewrite(self):
        earlier = self.record(LOST)["previous"]
        self.forge(BEST, lambda record: record.update(note="another story"))
        self.expect(self.ask("verify", "--head", HEAD), "head_mismatch")
        reply = self.expect(self.ask("verify", "--head", earlier), "ok", "the last 5 came after")
        self.assertEqual(reply["pinned_rounds"], 2)
        self.forge(WON, lambda record: None)
        self.expect(self.ask("verify", "--head", earlier), "head_mismatch")

    @posix_only
    @needs("ssh-keygen", "tar", "sha256sum")
    def test_the_commands_in_the_manual(self):
        blocks = shell_blocks("docs/auditing.md")
        opening, signing, checking = (
            next(block for block in blocks if word in block)
            for word in ("tar -x", "-Y sign", "-Y verify")
        )
        command = f'#!/bin/sh\nexec "{sys.executable}" -S "{RUNNER}" "$@"\n'
        write(self.root, {"bin/improvement-runner": command})
        (self.root / "bin/improvement-runner").chmod(0o700)
        path = f"{self.root}/bin:{os.path.dirname(sys.executable)}:{os.environ['PATH']}"
        env = {"PATH": path, "HOME": str(self.root)}

        def run(script):
            shell = ["sh", "-ec", script]
            return subprocess.run(shell, cwd=self.root, env=env, capture_output=True)

        self.assertEqual(run(opening).stdout.count(b"COST = "), 2)
        self.assertIn(b"COST = 100", (self.root / "baseline/src/work.py").read_bytes())
        write(self.root, {"head.sig": "a stale signature"})
        done = run(f"ssh-keygen -q -t ed25519 -N '' -f key\n{signing}{checking}")
        self.assertEqual(done.returncode, 0, done)
        self.assertEqual((self.root / "head.txt").read_text().strip(), HEAD)
        write(self.root, {"head.txt": self.record(LOST)["previous"] + "\n"})
        self.assertNotEqual(run(checking).returncode, 0)


def judge_again(record):
    """What a careful forger does after touching the samples or the rule."""
    for series in record["series"]:
        series["verdict"] = encode(decide(decode(Series, series)))
    incumbent = Incumbent(record["control"], 0.0, "") if record["control"] else None
    before = summary.initial("")._replace(incumbent=incumbent)
    record |= encode(plan.figures(decode(list[Series], record["series"]), before))


def accept(record):
    record |= {"status": "accepted", "code": "gain_proven", "gain_over_baseline": 0.5}


def recode(code, status="rejected"):
    return lambda record: record.update(code=code, status=status)


def first_series(edit):
    def forgery(record):
        edit(record["series"][0])
        judge_again(record)

    return forgery


def swap_sides(series):
    for pair in series["pairs"]:
        pair["control"], pair["candidate"] = pair["candidate"], pair["control"]


def repeat_a_pair(series):
    series["pairs"][1] = series["pairs"][0]


def pass_the_guard(record):
    record["series"][1]["verdict"]["code"] = "pass"


FORGERIES = {
    "sample": (WON, first_series(lambda s: s["pairs"][0]["candidate"].update(value=1.0)), "sample"),
    "rule": (WON, first_series(lambda s: s["rule"].update(rate=0.5)), "rule"),
    "verdict": (GUARDED, pass_the_guard, "verdict that its samples do not give"),
    "budget": (INTERRUPTED, lambda r: r.update(counted=False), "not charged"),
    "swapped sides": (LOST, first_series(swap_sides), "other pairs"),
    # The rest run in slow/slow_corruption.py.
    "loser accepted": (LOST, accept, "other figures"),
    "guard waived": (GUARDED, recode("gain_proven", "accepted"), "evidence denies"),
    "holdout skipped": (WON, lambda r: r["series"].pop(), "without winning"),
    "gate skipped": (WON, lambda r: r["checks"].pop(), "without passing"),
    "review failed": (WON, lambda r: r["review"].update(exit_code=1), "reviewer"),
    "winner said to lose": (WON, recode("no_gain"), "evidence denies"),
    "winner said to fail a gate": (WON, recode("gate_failed"), "evidence denies"),
    "winner said to fail review": (WON, recode("review"), "evidence denies"),
    "other refusal": (PROTECTED, recode("unchanged"), "evidence denies"),
    "loss called an error": (LOST, recode("io", "error"), "evidence denies"),
    "status": (FAILED_GATE, lambda r: r.update(status="error"), "wrong status"),
    "control": (LOST, lambda r: r.update(control=0), "wrong control"),
    "method": (WON, first_series(lambda s: s["rule"].update(method="student-1")), "rule"),
    "guard dropped": (WON, first_series(lambda s: s.update(guards={})), "rule"),
    "first pair dropped": (WON, first_series(lambda s: s["pairs"].pop(0)), "other pairs"),
    "last pair dropped": (WON, first_series(lambda s: s["pairs"].pop()), "other pairs"),
    "pair repeated": (WON, first_series(repeat_a_pair), "other pairs"),
    "seed": (WON, first_series(lambda s: s["pairs"][0].update(seed=1)), "other pairs"),
    "gain": (WON, lambda r: r.update(gain=0.9), "other figures"),
    "gain from nowhere": (FAILED_GATE, lambda r: r.update(gain=0.9), "other figures"),
    "time refunded": (WON, lambda r: r.update(seconds=0.0), "less time"),
    "time gained": (INTERRUPTED, lambda r: r.update(seconds=-1), "less time"),
    "tree": (LOST, lambda r: r["candidate"].update(tree="0" * 64), "do not give its tree"),
    "log unpinned": (LOST, lambda r: r["files"].popitem(), "not part of"),
    "malformed": (LOST, lambda r: r.update(candidate=[]), "malformed"),
}


class ForgeryTest(EvidenceTest):
    def expect_caught(self, names):
        for name in names:
            with self.subTest(name):
                number, edit, words = FORGERIES[name]
                self.receive()
                self.forge(number, edit)
                self.expect(self.ask("verify"), "corrupt", f"rounds/{number:03}", words)


class Forgeries(ForgeryTest):
    def test_a_pair_dropped_after_some_standard_error(self):
        self.init()
        warns = "import sys; print('a warning', file=sys.stderr)"
        self.expect(self.evaluate(work(50, extra=warns) | {"src/a": ""}), "gain_proven")
        self.forge(1, lambda record: record["series"][0]["pairs"].pop(1))
        self.expect(self.ask("verify"), "corrupt", "other pairs")

    def test_resealed_records(self):
        self.expect_caught(list(FORGERIES)[:5])

    def test_a_resealed_patch(self):
        self.receive()
        patch = self.state / "rounds/001/change.patch"
        patch.write_bytes(patch.read_bytes().replace(b"+COST = 80", b"+COST = 81"))
        self.forge(WON, lambda record: None)
        self.expect(self.ask("verify"), "corrupt", "change.patch does not turn the baseline")

    def test_a_resealed_summary(self):
        self.receive()
        state = self.unsealed("state.json")
        state["incumbent"]["round"] = GUARDED
        write(self.state, {"state.json": records.seal(state)})
        self.expect(self.ask("verify"), "corrupt", "state.json is not what the records add up to")
        self.expect(self.ask("export", "--patch", self.root / "patch"), "corrupt", "state.json")
