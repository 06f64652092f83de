"""`init --parent` with no new baseline: the same campaign, with a fresh budget."""

import json
import shlex
import shutil

from improvement.base import locks
from tests.evidence import EvidenceTest, contents
from tests.support import CONTRACT, merged, posix_only, work, write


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
        self.go_on(allowed_changes=["src"])
        self.assertEqual(self.exported("--round", 4)["README"], b"faster")
        for report in self.reports():
            self.assertIn("Generation 2 won with round 4", report.partition("Then changed")[0])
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
        gains = ["generation 2: round 1, 50.0% better than its baseline"]
        self.assertEqual(status["lineage"]["gains"], gains)
        self.assertEqual(status["lineage"]["false_accept_bound"], 0.15)
        for report in self.reports():
            self.assertNotIn("The baseline stands", report)
            for words in ("Generation 2 won with round 1, 50.0% better", "a dead end", "new.py"):
                self.assertIn(words, report)

    def test_status_gives_the_terms_and_says_that_the_runner_has_drifted(self):
        self.init(allowed_changes=["."])
        terms = {
            "baseline": str(self.baseline),
            "allowed_changes": ["."],
            "protected_paths": ["checks"],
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
