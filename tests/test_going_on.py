"""`init --parent` with no new baseline: the same campaign, with a fresh budget."""

import json
import shlex
import shutil

from improvement import VERSION
from improvement.base import locks
from tests.evidence import EvidenceTest, contents
from tests.support import CONTRACT, merged, posix_only, work, write
from tests.tiers import Namespaces


class GoingOnTest(EvidenceTest):
    def try_going_on(self, *flags, **changes):
        """The child becomes the test's campaign, and `self.parent` the one before it."""
        self.parent, self.state = self.state, self.state.with_name(self.state.name + "+")
        if changes:
            write(self.root, {"next.json": json.dumps(merged(CONTRACT, changes))})
            flags += ("--contract", self.root / "next.json")
        before = contents(self.parent)
        reply = self.ask("init", "--parent", self.parent, *flags)
        self.assertEqual(contents(self.parent), before)
        return reply

    def go_on(self, *flags, **changes):
        reply = self.expect(self.try_going_on(*flags, **changes), "ready")
        shutil.rmtree(self.parent)
        self.expect(self.ask("verify"), "ok")
        return reply

    def refused(self, code, *words, **changes):
        self.expect(self.try_going_on(**changes), code, *words)
        self.assertFalse(self.state.exists())
        self.state = self.parent

    def reports(self):
        for form in ("md", "html"):
            out = self.root / f"{self.state.name}.{form}"
            self.expect(self.ask("report", "--out", out), "ok")
            yield out.read_text("utf-8")

    def exported(self, *flags):
        tree = self.root / "exported"
        shutil.rmtree(tree, ignore_errors=True)
        self.expect(self.ask("export", "--tree", tree, *flags), "ok")
        return contents(tree)

    def follow(self, reply, *flags):
        """Runs the command that the reply gives."""
        (command,) = (p for p in reply["reason"].split("`") if p.startswith("init --parent"))
        words = shlex.split(command)[:5]
        self.state = type(self.state)(words[-1])
        return self.expect(self.cli(*words, *flags), "ready")


class GoingOn(GoingOnTest):
    def test_a_spent_campaign_goes_on_where_it_ended(self):
        self.init(limits={"max_rounds": 3})
        for files, code in [(work(50), "gain_proven"), (work(1, 0), "gate_failed")]:
            write(self.baseline, files)
            self.expect(self.evaluate(self.baseline, "--note", f"try {code[:4]}"), code)
        write(self.baseline, work(51))
        head = self.expect(self.evaluate(self.baseline), "no_gain")["head"]
        self.assertEqual(self.ask("status")["reason"], self.evaluate(self.baseline)["reason"])
        reply = self.follow(self.ask("status"))
        shutil.rmtree(self.root / "state")
        self.assertEqual((reply["incumbent"], reply["false_accept_bound"]), (1, 0.1))
        self.assertEqual(reply["campaign"]["rounds_left"], 3)

        self.go_on(limits={"max_rounds": 9})
        status = self.ask("status")
        self.assertEqual((status["incumbent"]["round"], status["lineage"]["generation"]), (1, 3))
        self.assertEqual(status["recent"][1]["note"], "try gate")
        self.assertEqual(self.ask("status", "--round", 2)["code"], "gate_failed")
        self.assertIn(b"COST = 100", self.exported("--round", 0)["src/work.py"])
        self.assertIn(b"COST = 51", self.exported("--round", 3)["src/work.py"])
        self.expect(self.evaluate(self.baseline), "duplicate", "round 3")
        write(self.baseline, work(1, 0))
        self.expect(self.evaluate(self.baseline, "--retry"), "duplicate", "round 2")
        write(self.baseline, work(25))
        self.assertEqual(self.ask("screen", "--candidate", self.baseline)["gain"], 0.5)
        won = self.expect(self.evaluate(self.baseline), "gain_proven")
        self.assertEqual((won["round"], won["gain"], won["gain_over_baseline"]), (4, 0.5, 0.75))
        self.expect(self.ask("recheck"), "holds")
        self.assertEqual(self.expect(self.ask("verify", "--head", head), "ok")["pinned_rounds"], 3)
        for report in self.reports():
            for words in ("75.0%", "try gate", "15%", "summed over 3 generations"):
                self.assertIn(words, report)
            for cause in ("limits.max_rounds was spent", "the contract changed"):
                self.assertEqual(report.replace("`", "").count(cause), 1)

    def test_under_other_terms_the_incumbent_must_win_again(self):
        self.init()
        self.expect(self.evaluate(work(50), "--note", "halve it"), "gain_proven")
        self.expect(self.evaluate(work(10) | {"README": "faster"}), "out_of_scope")
        wider = {"allowed_changes": ["src", "README"]}
        reply = self.go_on(**wider)
        self.assertEqual(reply["again"], {"round": 3, "code": "gain_proven", "gain": 0.5})
        self.assertEqual((reply["incumbent"], reply["campaign"]["rounds_left"]), (3, 19))
        self.assertIn("allowed_changes changed", reply["reason"])
        self.assertNotIn("README", self.exported("--round", 2))
        self.expect(self.evaluate(work(10) | {"README": "faster"}), "gain_proven")

        reply = self.go_on(benchmark={"min_relative_gain": 0.95}, **wider)
        self.assertEqual((reply["incumbent"], reply["again"]["code"]), (None, "no_gain"))
        self.assertIn("export --round 4", reply["reason"])
        undo = "--against", self.candidate(work(10)), "--patch", self.root / "undo"
        self.expect(self.ask("export", *undo), "ok", "undoes accepted work, of round 1 and 2 more")
        for reply in (self.ask("export", "--patch", self.root / "patch"), self.ask("recheck")):
            self.expect(reply, "no_incumbent", "round 4 was accepted, but did not win again")
        self.go_on(allowed_changes=["src"])
        self.assertEqual(self.exported("--round", 4)["README"], b"faster")
        for report in self.reports():
            self.assertIn("Generation 2 won with round 4", report)
            self.assertIn("better than its baseline, compounded from steps", report)
            self.assertNotIn("The baseline stands", report)

    def test_an_incumbent_that_would_be_refused_today_loses_its_place(self):
        self.init()
        self.forge(0, lambda frozen: frozen["surroundings"]["modules"].remove("statistics"))
        self.expect(self.evaluate(work(50) | {"src/statistics.py": ""}), "gain_proven")
        reply = self.go_on()
        self.assertEqual((reply["incumbent"], reply["again"]["code"]), (None, "policy"))
        self.assertIn("src/statistics.py", reply["reason"])
        self.assertEqual(self.expect(self.evaluate(work(80)), "gain_proven")["gain"], 0.2)

    def test_a_kept_comparison_gives_its_answer_and_does_not_go_on(self):
        self.init()
        self.state = self.root / "compared"
        sides = self.baseline, self.candidate(work(120))
        answer = self.ask("compare", *sides, "--contract", self.root / "contract.json")
        self.assertEqual(answer["code"], "worse")
        self.assertEqual(self.ask("status")["reason"], self.record(1)["reason"])
        self.assertNotIn("--parent", self.evaluate(work(50))["reason"])
        for report in self.reports():
            self.assertRegex(report, r"(## |<h1).*20.0% worse")
            self.assertNotIn("The baseline stands", report)

    def test_a_parent_that_is_damaged_or_of_another_scope_is_refused(self):
        self.init()
        self.expect(self.evaluate(work(50)), "gain_proven")
        self.refused("bad_contract", "README", "--baseline", ignore=["README"])
        inside = self.cli("init", "--parent", self.state, "--state", self.state / "child")
        self.expect(inside, "bad_state")
        self.baseline.rename(self.root / "moved")
        self.refused("baseline_drift", "is gone")
        write(self.state, {"rounds/001/candidate-gate-1.log": "passed"})
        self.refused("corrupt", "in the parent", "candidate-gate-1.log")

    @posix_only
    def test_a_busy_parent_is_refused(self):
        self.init()
        with open(locks.acquire(str(self.state / "lock"))):
            self.refused("locked", "in the parent")

    def test_init_needs_a_parent_or_else_a_contract_and_a_baseline(self):
        for flags in [(), ("--contract", "x"), ("--baseline", "x")]:
            reply = self.ask("init", *flags)
            self.assertEqual((reply["code"], reply.exit_code), ("usage", 2))
            self.assertIn("--parent", reply["reason"])


class Rebase(GoingOnTest):
    def test_the_story_stays_when_upstream_moves(self):
        self.init()
        self.expect(self.evaluate(work(50), "--note", "halve it"), "gain_proven")
        self.expect(self.evaluate(work(60), "--note", "a dead end"), "no_gain")
        self.go_on()
        upstream = self.candidate(work(50) | {"checks/new.py": ""})
        refusal = self.expect(self.evaluate(upstream), "protected_changed")
        reply = self.follow(refusal, "--baseline", upstream)
        self.assertEqual((reply["baseline_is_parents_best"], reply["incumbent"]), (False, None))
        self.assertIn("protected files changed: checks/new.py", reply["reason"])
        status = self.ask("status")
        self.assertEqual(
            [r.get("note") for r in status["earlier"]], ["halve it", "a dead end", None]
        )
        gains = ["generation 1: round 1, 50.0% better than its baseline"]
        self.assertEqual(status["lineage"]["gains"], gains)
        self.assertEqual(status["lineage"]["false_accept_bound"], 0.15)
        for report in self.reports():
            self.assertNotIn("The baseline stands", report)
            for words in ("Generation 1 won with round 1, 50.0% better", "a dead end", "new.py"):
                self.assertIn(words, report)
            for words in ("halve it", "it was rebased", "inherited"):
                self.assertIn(words, report)
            self.assertNotIn("compounded", report)
        parent = self.root / "state+"
        reply = self.ask("verify", "--head", status["lineage"]["parent_head"])
        self.expect(reply, "head_mismatch", "an earlier generation's (2)")
        self.assertNotIn("rewritten", reply["reason"])
        self.expect(self.ask("verify", "--head", "0" * 64), "head_mismatch", "rewritten")
        absent = self.expect(self.ask("status", "--round", 1), "no_such_round")
        unwon = self.expect(self.ask("recheck"), "no_incumbent", "generation 1's")
        for each in (reply, absent, unwon):
            self.assertIn(str(parent), each["reason"])

    def test_it_tells_a_merge_from_a_lost_winner_and_from_a_rejected_tree(self):
        self.init()
        winner, parent = work(50) | {"src/new.py": ""}, self.state
        self.expect(self.evaluate(winner), "gain_proven")
        self.expect(self.evaluate(winner | work(1, 0)), "gate_failed")
        lost = "differs from the winner, round 1, in"
        trees = {
            "is the parent's best tree": winner,
            "has every file that the winner, round 1, changed, as the winner had it": (
                winner | {"README": "moved"}
            ),
            f"{lost} src/new.py, src/work.py": {"README": "moved"},
            f"{lost} src/work.py, and is the tree that round 2 rejected (gate_failed)": (
                winner | work(1, 0)
            ),
        }
        for number, (words, files) in enumerate(trees.items()):
            self.state = self.root / f"child-{number}"
            reply = self.ask("init", "--parent", parent, "--baseline", self.candidate(files))
            self.assertEqual(reply["reason"].partition(";")[0], f"the new baseline {words}")

    def test_status_gives_the_terms_and_says_that_the_runner_has_drifted(self):
        self.init(allowed_changes=["."])
        terms = {
            "baseline": str(self.baseline),
            "allowed_changes": ["."],
            "protected_paths": ["checks"],
            "benchmark": "{python} -S checks/bench.py {seed}",
            "measure": "cost",
            "direction": "lower",
            "minimum": {"relative": 0.05},
        }
        status = self.ask("status")
        self.assertEqual({key: status[key] for key in terms}, terms)
        self.assertNotIn("runner_drift", status)
        self.forge(0, lambda frozen: frozen["runner"].update(version="0.0.1"))
        status = self.ask("status")
        self.assertTrue(status["runner_drift"])
        self.assertEqual(self.expect(self.evaluate({}), "runner_drift")["reason"], status["reason"])
        self.follow(status)
        self.expect(self.evaluate(work(50)), "gain_proven")
        self.assertEqual(self.ask("status")["minimum"], {"relative": 0.01})
        for report in self.reports():
            self.assertIn(f"version went from 0.0.1 to {VERSION}", report.replace("`", ""))


class Hidden(Namespaces):
    def test_no_command_can_read_an_ancestor(self):
        """They lie in a folder that commands can read, as the decoy there shows."""
        write(self.outside, {"decoy/snapshots/baseline.tar": ""})
        looks = (
            "import glob, os\nos.chdir(os.environ['OUTSIDE'])\n"
            "assert glob.glob('*/snapshots/baseline.tar') == ['decoy/snapshots/baseline.tar']"
        )
        self.state = self.outside / "state"
        self.init()
        for number, flags in enumerate([(), ("--baseline", self.baseline), ()], 2):
            parent, self.state = self.state, self.outside / f"state-{number}"
            self.expect(self.ask("init", "--parent", parent, *flags), "ready")
        self.expect(self.evaluate(work(50, extra=looks)), "gain_proven")
