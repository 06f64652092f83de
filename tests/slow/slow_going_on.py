"""`init --parent` from older, cut-off and forged parents, and with faults on the way."""

import json
import re
import shutil
import signal
import tarfile

from improvement.model.codec import decode, encode
from improvement.model.record import Summary
from improvement.state import records, summary
from improvement.state.campaign import Campaign
from tests.crashes import CrashTest, unsynced
from tests.evidence import BEST, FAILED_GATE, FIXTURE, PROTECTED, contents, sha256
from tests.support import (
    CONTRACT,
    POSIX,
    PROJECT,
    merged,
    posix_only,
    python,
    wait_until,
    work,
    write,
)
from tests.test_going_on import GoingOnTest

HOLDOUT = {"argv": python("hidden/telling_name.py"), "paths": ["hidden"]}
HIDDEN = {"hidden/telling_name.py": "exec(open('checks/bench.py').read())\n"}


def as_written(frozen):
    """A frozen contract of format 1, as its author would have had it in a file."""
    if isinstance(frozen, list):
        return [as_written(item) for item in frozen]
    if not isinstance(frozen, dict):
        return frozen
    return frozen.get("field") or {k: as_written(v) for k, v in frozen.items() if v is not None}


class FromFormat1(GoingOnTest):
    def receive(self, name="state"):
        """The fixture as if it had been frozen in this test's folder."""
        shutil.copytree(FIXTURE / name, self.state)
        with tarfile.open(self.state / "snapshots/baseline.tar") as tar:
            tar.extractall(self.baseline, filter="data")
        (self.state / "state.json").unlink()
        head = None
        for number in range(len(list(self.state.glob("rounds/*"))) + 1):
            record = self.unsealed(file := records.record_of(number))
            if head:
                record["previous"] = head
            else:
                record["baseline"]["path"] = str(self.baseline)
            write(self.state, {file: records.seal(record)})
            head = sha256(records.seal(record))
        state = encode(Campaign(str(self.state)).summary())
        write(self.state, {"state.json": records.seal(state)})

    def test_it_goes_on_and_a_step_over_its_incumbent_verifies(self):
        self.receive()
        self.expect(self.evaluate({}), "runner_drift", "--parent")
        self.assertEqual(self.go_on()["incumbent"], BEST)
        refuted = self.candidate(self.exported("--round", FAILED_GATE))
        self.expect(self.evaluate(refuted, "--retry"), "duplicate", f"round {FAILED_GATE}")
        best = self.exported()
        better = re.sub(rb"COST = \d+", b"COST = 7", best["src/work.py"])
        won = self.evaluate(best | {"src/work.py": better})
        self.assertEqual(self.expect(won, "gain_proven")["round"], BEST + 1)
        self.expect(self.ask("verify"), "ok")
        self.expect(self.ask("recheck"), "holds")
        self.assertEqual(self.go_on()["incumbent"], BEST + 1)
        self.assertEqual(len(list(self.reports())), 2)

    def test_it_gets_todays_soak_and_that_is_no_change(self):
        self.receive()
        parent, contract = self.state, as_written(self.unsealed("frozen.json")["contract"])
        contract["limits"]["max_rounds"] += 1
        write(self.root, {"more.json": json.dumps(contract)})
        given = {"kept": [], "raised": ["--contract", self.root / "more.json"]}
        for name, flags in given.items():
            self.state = self.root / name
            reply = self.expect(self.ask("init", "--parent", parent, *flags), "ready")
            self.assertEqual((reply["incumbent"], reply.get("again")), (BEST, None))
            frozen = self.unsealed("frozen.json")
            self.assertEqual(frozen["contract"]["benchmark"]["soak_seconds"], 10)
            changed = [change["key"] for change in frozen["lineage"][0]["contract_changes"]]
            self.assertEqual(changed, ["limits.max_rounds"] * bool(flags))
            self.expect(self.ask("verify"), "ok")

    def test_what_it_should_not_have_stored_is_left_behind(self):
        self.receive()
        write(self.baseline, {".gitignore": "old.txt\n*.bin\n"})
        changes = self.record(PROTECTED)["candidate"]["changes"]
        refused = {entry[-64:] for path, entry in changes.items() if path.startswith("checks/")}
        self.assertTrue(refused)
        self.assertIn("now ignored", self.go_on()["reason"])
        self.assertFalse(refused & {path.name for path in self.state.glob("snapshots/objects/*")})
        self.assertFalse((self.state / f"rounds/{PROTECTED:03}/change.patch").exists())
        with tarfile.open(self.state / "snapshots/baseline.tar") as tar:
            self.assertEqual([n for n in tar.getnames() if n.startswith("src/")], ["src/work.py"])
        self.go_on()
        self.expect(self.ask("export", "--round", BEST, "--patch", self.root / "patch"), "ok")
        self.assertNotIn("old.txt", (self.root / "patch").read_text())
        self.assertEqual(len(list(self.reports())), 2)

    @posix_only
    def test_a_path_that_is_read_otherwise_today_makes_the_incumbent_win_again(self):
        self.receive("child")
        reply = self.go_on()
        self.assertIn("[*]", reply["reason"])
        self.assertEqual((reply["generation"], reply["false_accept_bound"]), (3, 0.3))


class Forged(GoingOnTest):
    def setUp(self):
        super().setUp()
        self.init()
        self.expect(self.evaluate(work(50), "--note", "halve it"), "gain_proven")
        self.expect(self.evaluate(work(60), "--retry"), "no_gain")

    def reseal(self, edit):
        """Edits the child's `frozen.json`, and mends every checksum in it and after it."""
        frozen = self.unsealed("frozen.json")
        edit(frozen)
        frozen["files"] = {f: sha256((self.state / f).read_bytes()) for f in frozen["files"]}
        inherited = frozen.get("inherited") and decode(Summary, frozen["inherited"])
        state = summary.initial(sha256(records.seal(frozen)), inherited)
        sealed = {"frozen.json": records.seal(frozen), "state.json": records.seal(encode(state))}
        write(self.state, sealed)

    def test_verify_notices_what_was_not_inherited_so(self):
        def win_round_2(frozen):
            record = self.unsealed("rounds/002/round.json")
            record |= {"status": "accepted", "code": "gain_proven"}
            write(self.state, {"rounds/002/round.json": records.seal(record)})
            frozen["inherited"]["head"] = sha256(records.seal(record))

        forgeries = {
            "another incumbent": lambda f: f["inherited"]["incumbent"].update(round=2),
            "another incumbent ": lambda f: f["inherited"]["incumbent"].update(
                gain_over_baseline=1
            ),
            "other rounds": lambda f: f["contract"]["benchmark"].update(min_relative_gain=0.9),
            "other rounds ": lambda f: f.update(withheld=[1]),
            "another lineage": lambda f: f["lineage"][0]["notes"][0].update(note="mine"),
            "another lineage ": lambda f: f["lineage"][0].update(head="0" * 64),
            "lacks the rounds": lambda f: f.pop("inherited"),
            "its evidence denies": win_round_2,
        }
        self.go_on()
        sound = contents(self.state)
        self.reseal(lambda frozen: frozen.update(created="2000-01-01T00:00:00Z"))
        self.expect(self.ask("verify"), "ok")
        for words, edit in forgeries.items():
            with self.subTest(words):
                write(self.state, sound)
                self.reseal(edit)
                self.expect(self.ask("verify"), "corrupt", words.strip())

    def test_damage_to_any_inherited_file_is_named(self):
        self.go_on()
        self.go_on()
        names = [name for name in contents(self.state) if "/" in name]
        self.assertIn("generations/002.json", names)
        for name in names:
            for content in (None, b"damaged"):
                self.expect_named(name, content)
        write(self.state, {"rounds/002/candidate-gate-1.log": "damaged"})
        self.expect(self.evaluate(work(10)), "corrupt")
        self.expect(self.ask("report", "--out", self.root / "report.md"), "corrupt")


class Doubts(GoingOnTest):
    def test_an_incumbent_that_fails_the_gates_today_is_no_control(self):
        outside = self.root / "outside"
        outside.mkdir()
        check = (
            f"import os, work\nassert not os.path.exists(f'{outside.as_posix()}/{{work.COST}}')\n"
        )
        self.init({"checks/gate.py": PROJECT["checks/gate.py"] + check}, sandbox={"enabled": False})
        self.expect(self.evaluate(work(50)), "gain_proven")
        write(outside, {"50": "", "100": ""})
        self.refused("control_failed", "no campaign was made")
        write(outside, {"100": None})
        reply = self.go_on()
        self.assertEqual((reply["incumbent"], reply["again"]["code"]), (None, "gate_failed"))
        self.assertIn("AssertionError", reply["failure"]["output"])
        self.assertIn(b"COST = 50", self.exported("--round", 1)["src/work.py"])
        self.assertEqual(self.expect(self.evaluate(work(80)), "gain_proven")["gain"], 0.2)

    def test_files_that_are_not_stored_come_from_the_checkout(self):
        files = {".gitignore": "*.dat\n", "checks/input.dat": "unstored", "data/table": "1"}
        self.init(files, shared_paths=["data"])
        self.expect(self.evaluate(work(50)), "gain_proven")
        write(self.baseline, {"checks/input.dat": "other", "data/table": "2"})
        self.refused("baseline_drift", "checks/input.dat")
        write(self.baseline, {"checks/input.dat": "unstored", ".gitignore": "*.py\n"})
        self.assertIn("as data changed, and did so", self.go_on()["reason"])
        self.assertNotIn(b"unstored", contents(self.state)["snapshots/baseline.tar"])

    def test_a_wider_scope_is_another_baseline(self):
        self.init(source_paths=["src", "checks"])
        self.refused("bad_contract", "README", source_paths=["."])

    def test_in_checkouts_the_incumbents_own_must_still_hold_it(self):
        self.init(run_in="checkout")
        self.expect(self.evaluate(winner := self.candidate(work(50))), "gain_proven")
        self.assertEqual(self.go_on()["incumbent"], 1)
        write(winner, work(10))
        self.refused("incumbent_drift", "export --round 1")
        self.refused("incumbent_drift", run_in="checkout", objective="Other")
        write(winner, work(50))
        self.assertEqual(self.go_on(run_in="checkout", objective="Other")["incumbent"], 2)
        self.expect(self.evaluate(work(25)), "gain_proven")

    def test_the_holdout_stays_hidden(self):
        self.init(HIDDEN, holdout=HOLDOUT)
        self.expect(self.evaluate(work(50)), "gain_proven")
        said = [self.go_on(holdout=HOLDOUT | {"min_relative_gain": 0.0777}), self.ask("status")]
        self.assertEqual(self.record(2)["holdout"], "pass")
        self.assertNotIn("hidden/telling_name.py", self.exported())
        write(self.baseline, {"hidden/telling_name.py": "pass\n"})
        said += [self.go_on("--baseline", self.baseline), self.ask("status"), *self.reports()]
        self.assertIn("protected files changed: the holdout", said[2]["reason"])
        self.assertNotRegex(str(said), r"telling|0\.0777")

    def test_status_stays_small_and_keeps_the_winners(self):
        allowed = ["src", *(f"{'long-' * 20}{n}" for n in range(12))]
        self.init(allowed_changes=allowed, objective="é" * 300)
        for generation in range(1, 6):
            for cost in (50, 60, 70, 80):
                self.evaluate(work(cost), "--note", f"{generation} {'words ' * 40}")
            self.go_on("--baseline", self.baseline, allowed_changes=allowed[: 13 - generation])
        self.expect(self.evaluate(work(50), "--note", "é" * 200), "gain_proven")
        status = self.ask("status")
        self.assertEqual(status["earlier"][-1]["code"], "gain_proven")
        self.assertEqual(len(status["lineage"]["gains"]), 4)

    @posix_only
    def test_ctrl_c_leaves_no_campaign(self):
        mark = self.root / "measuring"
        wait = f"import os, time\nif os.environ.get('SLOW'): open('{mark}', 'w'); time.sleep(50)\n"
        plain = {"sandbox": {"enabled": False}}
        self.init({"checks/bench.py": PROJECT["checks/bench.py"] + wait}, **plain)
        self.expect(self.evaluate(work(50)), "gain_proven")
        slow = merged(CONTRACT, plain | {"env": {"set": {"SLOW": "1"}}})
        write(self.root, {"slow.json": json.dumps(slow)})
        parent, child = self.state, self.root / "child"
        flags = ("--parent", parent, "--state", child, "--contract", self.root / "slow.json")
        runner = self.start("init", *flags)
        wait_until(mark.exists)
        self.expect(self.cli("status", "--state", child), "no_campaign")
        self.expect(self.evaluate(work(10)), "locked")
        runner.send_signal(signal.SIGINT)
        reply = self.finish(runner)
        self.assertEqual((reply["code"], reply.exit_code), ("interrupted", 130))
        self.assertFalse(child.exists())


class Faults(CrashTest):
    def test_from_a_cut_off_parent_with_a_fault_at_every_third_point(self):
        self.init()
        head = self.expect(self.evaluate(work(80)), "gain_proven")["head"]
        self.cut_off(2, work(70))
        parent, self.state = self.state, self.root / "child"
        write(self.root, {"next.json": json.dumps(CONTRACT | {"objective": "Other"})})
        flags = ("--parent", parent, "--state", self.state, "--contract", self.root / "next.json")
        before, points = contents(parent), self.count_points(("init", *flags))
        if POSIX:
            self.assertEqual(list(unsynced(self.events(), self.state)), [])
        self.assertEqual(self.record(2)["code"], "interrupted")
        self.assertEqual(self.ask("status")["lineage"]["parent_head"], head)
        for point in range(1, points + 1, 3):
            for mode in ("once", "kill"):
                with self.subTest(mode=mode, point=point):
                    self.reset()
                    self.struck(f"{mode}:{point}", "init", *flags)
                    if not (self.state / "frozen.json").exists():
                        self.expect(self.ask("status"), "no_campaign")
                        self.expect(self.cli("init", *flags), "ready")
                    self.assertEqual(self.expect(self.ask("verify"), "ok")["incumbent"], 3)
        self.assertEqual(contents(parent), before)
