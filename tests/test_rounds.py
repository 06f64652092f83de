"""What a round comes to, and what it costs the campaign."""

import hashlib
import json
import os
import shutil
import subprocess

from tests.outside import needs
from tests.support import PROJECT, CampaignTest, python, work, write

DEFAULT_RULE = {"noise": None}


class Verdicts(CampaignTest):
    def test_a_second_win_is_measured_against_the_incumbent_alone(self):
        self.init(benchmark=DEFAULT_RULE)
        first = self.expect(
            self.evaluate(work(80)), "gain_proven", "20.0% better than the baseline"
        )
        self.assertEqual(first["medians"], {"control": 100, "candidate": 80})
        self.assertEqual(first["changed"], {"files": 1, "added": 1, "removed": 1})
        self.assertEqual(self.expect(self.evaluate(work(85)), "no_gain", "round 1")["pairs"], 3)
        third = self.expect(self.evaluate(work(60)), "gain_proven", "25.0% better than round 1")
        self.assertEqual((third["gain"], third["gain_over_baseline"]), (0.25, 0.4))
        self.assertEqual([series["against"] for series in self.record(3)["series"]], [1])
        newest = (self.state / third["evidence"] / "round.json").read_bytes()
        self.assertEqual(third["head"], hashlib.sha256(newest).hexdigest())
        self.expect(self.ask("verify"), "ok")

    def test_init_says_how_many_pairs_a_win_takes(self):
        promised = self.init(benchmark=DEFAULT_RULE)["least_pairs"]
        self.assertEqual(self.evaluate(work(50))["pairs"], promised)
        self.assertEqual(self.record(1)["series"][0]["rule"]["rate"], 0.05 / 20)

    def test_init_refuses_a_max_repeats_that_can_prove_nothing(self):
        reply = self.try_init(benchmark=DEFAULT_RULE | {"max_repeats": 5})
        self.expect(reply, "bad_contract", "benchmark.max_repeats", "raise it to 9")
        self.assertFalse(self.state.exists())
        self.init(benchmark=DEFAULT_RULE | {"max_repeats": 9})
        self.expect(self.evaluate(work(50)), "gain_proven")

    def test_minimums(self):
        self.init(benchmark={"min_step_gain": 0.1})
        self.expect(self.evaluate(work(96)), "no_gain", "5% minimum")
        self.expect(self.evaluate(work(95)), "gain_proven")
        self.expect(self.evaluate(work(90), "--retry"), "no_gain", "10% minimum")
        self.expect(self.evaluate(work(80)), "gain_proven")

    def test_a_signed_metric_where_higher_is_better(self):
        terms = {"direction": "higher", "min_relative_gain": None, "min_absolute_gain": 2}
        self.init(work(-1), benchmark=terms)
        self.expect(self.evaluate(work(0)), "no_gain")
        self.assertEqual(self.expect(self.evaluate(work(2)), "gain_proven")["gain"], 3)

    def test_a_gain_that_stays_in_doubt_is_inconclusive(self):
        bench = (
            "import sys\nsys.path[0] = 'src'\nimport work\nprint('{\"cost\": %s}' % work.cost())"
        )
        turns = str(self.root / "turns")
        slow_once = (
            f"import os\ndef cost():\n    first = not os.path.exists({turns!r})\n"
            f"    open({turns!r}, 'w').close()\n    return 5000 if first else 50\n"
        )
        files = work(extra="def cost(): return 100") | {"checks/bench.py": bench}
        self.init(files, benchmark=DEFAULT_RULE | {"max_repeats": 16}, sandbox={"enabled": False})
        reply = self.expect(self.evaluate(work(extra=slow_once)), "max_repeats", "mean is worse")
        self.assertEqual((reply["status"], reply["pairs"]), ("inconclusive", 16))

    def test_each_pair_has_a_fresh_seed_and_order_that_the_commands_really_get(self):
        bench = PROJECT["checks/bench.py"] + "print('seed', sys.argv[1], work.COST)"
        argv = python("checks/bench.py", "<{seed}>{other}")
        self.init({"checks/bench.py": bench}, benchmark={"argv": argv, "repeats": 30, "warmup": 2})
        self.assertEqual(self.evaluate(work(50))["pairs"], 30)
        series = self.record(1)["series"][0]
        pairs = series["warmup"] + series["pairs"]
        expected = [
            f"seed <{pair['seed']}>{{other}} {cost}"
            for pair in pairs
            for cost in ((100, 50) if pair["first"] == "control" else (50, 100))
        ]
        log = (self.state / "rounds/001" / series["log"]).read_text().splitlines()
        self.assertEqual([line for line in log if line.startswith("seed")], expected)
        self.assertEqual(len(pairs), 32)
        self.assertGreater(len({pair["seed"] for pair in pairs}), 30)
        self.assertLess(max(pair["seed"] for pair in pairs), 2**31)
        self.assertEqual({pair["first"] for pair in pairs}, {"control", "candidate"})


class Refusals(CampaignTest):
    def test_slips_cost_a_round_each_and_the_campaign_goes_on(self):
        self.init()
        for files, code, word in [
            (work(50) | {"README": "edited"}, "out_of_scope", "README"),
            (work(50) | {"checks/gate.py": ""}, "protected_changed", "checks/gate.py"),
            (work(50) | {"checks/gate.py": None}, "protected_changed", "checks/gate.py"),
            (work(50) | {"src/makefile": ""}, "policy", "src/makefile"),
            (work(1, answer=41), "gate_failed", "AssertionError"),
            (work(extra="import sys\nassert len(sys.argv) == 1"), "benchmark_failed", "Assertion"),
            (work("'NaN'"), "bad_metric", "cost"),
            (work("'true'"), "bad_metric", "cost"),
            (work("10**400"), "bad_metric", "cost"),
            (work(0), "bad_metric", "positive"),
            ({}, "unchanged", "baseline"),
        ]:
            with self.subTest(code=code, files=files):
                reply = self.expect(self.evaluate(files), code, word)
                self.assertEqual(reply["campaign"]["rounds_left"], 20 - reply["round"])
        self.expect(self.evaluate(work(50)), "gain_proven")
        self.expect(self.ask("verify"), "ok")

    def test_a_failure_gives_the_end_of_the_output_as_plain_text_and_its_log(self):
        self.init()
        noisy = r"print('\x1b[31mline\x07\x00\n' * 9000, flush=True); raise SystemExit('the end')"
        failure = self.expect(self.evaluate(work(extra=noisy)), "gate_failed")["failure"]
        self.assertEqual((failure["stage"], failure["exit_code"]), ("gate answer", 1))
        self.assertTrue(failure["output"].endswith("line\nline\nthe end"), failure)
        self.assertEqual((self.state / failure["log"]).read_bytes().count(b"line"), 9000)

    def test_a_tree_that_had_a_round_spends_nothing_unless_retried(self):
        self.init()
        first = self.evaluate(work(99))
        again = self.expect(self.evaluate(work(99)), "duplicate", "round 1", "--retry")
        self.assertEqual((again["campaign"], again["head"]), (first["campaign"], first["head"]))
        self.assertEqual(self.expect(self.evaluate(work(99), "--retry"), "no_gain")["round"], 2)

    def test_the_incumbent_cannot_beat_itself(self):
        self.init()
        self.evaluate(work(50))
        self.expect(self.evaluate(work(50), "--retry"), "unchanged", "round 1")

    def test_a_failing_control_is_an_error_that_is_not_counted(self):
        argv = python("-c", "open('settings.ini')")
        files = {"settings.ini": "", "unrelated.txt": ""}
        self.init(files, source_paths=["src", "checks"], gates=[{"name": "g", "argv": argv}])
        for _ in range(2):
            reply = self.evaluate(work(50))
            self.expect(reply, "control_failed", "leaves out settings.ini:", "source_paths")
            self.assertEqual((reply["status"], reply["campaign"]["rounds_left"]), ("error", 20))
        self.assertGreater(self.record(1)["seconds"], 0)

    def test_a_reader_that_finds_nothing_on_either_side_is_never_the_candidates_fault(self):
        self.init(benchmark={"metric": "seconds"})
        for _ in range(4):  # whichever side goes first
            reply = self.expect(self.evaluate(work(50)), "control_failed", "seconds", "cost")
            self.assertEqual(reply["campaign"]["rounds_left"], 20)


class Budgets(CampaignTest):
    def test_a_win_on_the_last_round_is_accepted_and_ends_the_campaign(self):
        self.init(limits={"max_rounds": 2})
        self.evaluate(work(120))
        self.assertFalse(self.expect(self.evaluate(work(50)), "gain_proven")["campaign"]["open"])
        self.assertEqual(self.expect(self.evaluate(work(10)), "max_rounds")["status"], "stopped")
        status = self.ask("status")
        self.assertEqual((status["code"], status.exit_code), ("max_rounds", 0))
        self.assertEqual(list((self.root / "tmp").glob("*/*")), [])

    def test_max_no_gain_counts_consecutive_rounds(self):
        self.init(limits={"max_no_gain": 2})
        left = [self.evaluate(work(c))["campaign"]["no_gain_left"] for c in (120, 50, 60, 70)]
        self.assertEqual(left, [1, 2, 1, 0])
        self.expect(self.evaluate(work(10)), "max_no_gain")

    def test_wall_seconds_stops_a_round_midway(self):
        self.init(limits={"wall_seconds": 0.5})
        reply = self.evaluate(work(50, extra="import time\ntime.sleep(600)"))
        self.assertEqual(self.expect(reply, "wall_seconds")["campaign"]["seconds_left"], 0)
        self.expect(self.evaluate(work(50)), "wall_seconds")
        self.expect(self.ask("verify"), "ok")


class Drift(CampaignTest):
    def test_a_drifted_baseline_blocks_until_it_is_restored(self):
        self.init()
        self.evaluate(work(120))
        candidate, file = self.candidate(work(50)), self.baseline / "src/work.py"
        before = file.stat()
        write(self.baseline, work(999))  # the same size, and below the same time
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns + (os.name == "nt") * 100))
        reply = self.expect(self.evaluate(candidate), "baseline_drift", "src/work.py", "restore")
        self.assertEqual(reply["campaign"]["rounds_left"], 19)
        write(self.baseline, work())
        self.expect(self.evaluate(candidate), "gain_proven")

    def test_editing_in_place(self):
        self.init()
        for cost, code in ((50, "gain_proven"), (60, "no_gain"), (40, "gain_proven")):
            write(self.baseline, work(cost))
            reply = self.expect(self.evaluate(self.baseline), code)
        self.assertEqual(reply["gain_over_baseline"], 0.6)

    def test_another_runner_is_refused_but_may_read(self):
        self.init()
        other = self.root / "other"
        shutil.copytree(os.path.dirname(self.runner[0]), other)
        self.runner = (str(other / "improvement_runner.py"),)
        self.expect(self.evaluate(work(90)), "gain_proven")  # a moved runner is the same one
        with open(other / "improvement/verdict/judge.py", "a") as file:
            file.write("# edited\n")
        self.expect(self.evaluate(work(50)), "runner_drift", "fingerprint")
        self.expect(self.ask("verify"), "ok")

    def test_a_damaged_record_blocks_until_it_is_restored(self):
        self.init()
        self.evaluate(work(120))
        self.evaluate(work(130))
        file = self.state / "rounds/001/round.json"
        sound = file.read_bytes()
        file.write_bytes(sound.replace(b"rejected", b"accepted"))
        self.expect(self.evaluate(work(50)), "corrupt", "rounds/001/round.json")
        file.write_bytes(sound)
        self.expect(self.evaluate(work(50)), "gain_proven")


class Records(CampaignTest):
    def test_status_shows_the_recent_rounds_and_any_one_in_detail(self):
        self.init()
        self.evaluate(work(50), "--note", "halve it", "--author", "agent-7")
        self.evaluate(work(1, answer=0), "--note", "caf\u00e9 " * 2000)
        status = self.expect(self.ask("status"), "ready")
        incumbent = status["incumbent"]
        self.assertEqual((incumbent["round"], incumbent["gain_over_baseline"]), (1, 0.5))
        self.assertEqual([r["code"] for r in status["recent"]], ["gain_proven", "gate_failed"])
        detail = self.ask("status", "--round", 1)
        self.assertEqual((detail["note"], detail["author"]), ("halve it", "agent-7"))
        self.assertEqual(self.ask("status", "--round", 2).exit_code, 0)
        self.assertEqual(self.record(2)["note"], "caf\u00e9 " * 2000)
        self.expect(self.ask("status", "--round", 3), "no_such_round")

    @needs("git")
    def test_the_git_commit_is_recorded(self):
        def git(*arguments):
            who = ("-c", "user.name=t", "-c", "user.email=t@example.org", "-c", "commit.gpgsign=0")
            command = ("git", "-C", self.baseline, *who, *arguments)
            return subprocess.check_output(command, text=True, stderr=subprocess.STDOUT).strip()

        write(self.baseline, PROJECT)
        for step in (("init",), ("add", "."), ("commit", "-m", "x"), ("pack-refs", "--all")):
            git(*step)
        git("worktree", "add", self.root / "worktree")
        self.init()
        write(self.root / "worktree", work(50))
        self.expect(self.evaluate(self.root / "worktree"), "gain_proven")
        frozen = json.loads((self.state / "frozen.json").read_bytes())
        commits = frozen["baseline"]["git_commit"], self.record(1)["candidate"]["git_commit"]
        self.assertEqual(commits, (git("rev-parse", "HEAD"),) * 2)
