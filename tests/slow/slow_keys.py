"""What the contract's optional keys do in a round."""

import json
import os

from tests import tiers
from tests.support import CONTRACT, CampaignTest, posix_only, python, work, write

GATE = CONTRACT["gates"][0]


def printing(expression):
    return f"import json, sys\nsys.path[0] = 'src'\nimport work\nprint({expression})\n"


class Gates(CampaignTest):
    def test_expect_stdout(self):
        gate = GATE | {"expect_stdout": r"^answer 42$"}
        self.init({"checks/gate.py": printing("'start\\nanswer', work.ANSWER")}, gates=[gate])
        self.expect(self.evaluate(work(50, answer=420)), "gate_failed", "answer 42$")
        self.expect(self.evaluate(work(50)), "gain_proven")

    def test_same_output_with_a_fresh_seed_that_both_sides_share(self):
        gate = {"name": "g", "argv": python("checks/gate.py", "{seed}"), "same_output": True}
        self.init({"checks/gate.py": printing("sys.argv[1], work.ANSWER")}, gates=[gate])
        self.expect(self.evaluate(work(50, answer=41)), "output_differs", " 41", " 42", "line 1")
        self.expect(self.evaluate(work(50)), "gain_proven")
        seeds = [[check["seed"] for check in self.record(n)["checks"]] for n in (1, 2)]
        self.assertEqual([len(set(pair)) for pair in seeds], [1, 1])
        self.assertNotEqual(*seeds)
        self.expect(self.ask("verify"), "ok")

    def test_fails_on_baseline(self):
        gates = [GATE | {"fails_on_baseline": True}]
        self.init(work(answer=0), gates=gates)
        self.expect(self.evaluate(work(50, answer=1)), "gate_failed")
        for cost in (50, 25):
            self.expect(self.evaluate(work(cost)), "gain_proven")
        self.state = self.root / "already-fixed"
        self.init(gates=gates)
        self.expect(self.evaluate(work(50)), "control_failed", "fails_on_baseline")


class Benchmark(CampaignTest):
    def test_same_output_is_checked_in_the_warm_up_too(self):
        bench = printing("json.dumps({'cost': work.COST, 'sum': getattr(work, 'SUM', [1])})")
        self.init({"checks/bench.py": bench}, benchmark={"same_output": "sum", "warmup": 1})
        self.expect(self.evaluate(work(50, extra="SUM = [2]")), "output_differs", "seed")
        self.assertEqual(self.record(1)["series"][0]["pairs"], [])
        self.expect(self.evaluate(work(50)), "gain_proven")

    def test_max_ratio(self):
        self.init(benchmark={"max_ratio": 4})
        self.expect(self.evaluate(work(24)), "implausible", "max_ratio")
        self.expect(self.evaluate(work(25)), "gain_proven")

    def test_a_result_file_must_be_this_samples_own(self):
        bench = (
            "import json, sys\nsys.path[0] = 'src'\nimport work\nif not hasattr(work, 'LAZY'):\n"
            "    json.dump({'runs': [work.COST]}, open(sys.argv[1], 'x'))"
        )
        stale = "open('src/result.json', 'w').write('{\"runs\": [1]}')"
        left = f"import sys\nif not sys.argv[1:]: {stale}\n"
        for file in ("{out}", "src/result.json"):
            self.state = self.root / f"state-{len(file)}"
            metric = {"path": "runs[0]", "file": file}
            terms = {"argv": python("checks/bench.py", file), "metric": metric}
            self.init({"checks/bench.py": bench}, benchmark=terms)
            self.expect(self.evaluate(work(extra=left + "LAZY = 1")), "bad_metric", file)
            self.assertEqual(self.evaluate(work(50, extra=left))["medians"]["candidate"], 50)
            self.expect(self.ask("verify"), "ok")

    @posix_only
    def test_a_result_file_is_not_read_through_a_link(self):
        write(self.root, {"private.json": '{"cost": 1}'})
        bench = (
            "import sys\nsys.path[0] = 'src'\nimport work\n"
            "open(sys.argv[1], 'x').write('{\"cost\": 9}')"
        )
        metric = {"path": "cost", "file": "{out}"}
        terms = {"argv": python("checks/bench.py", "{out}"), "metric": metric}
        self.init({"checks/bench.py": bench}, benchmark=terms)
        link = f"os.symlink({str(self.root / 'private.json')!r}, sys.argv[1]); os._exit(0)"
        trick = f"import os, sys\nif sys.argv[1:]: {link}"
        self.expect(self.evaluate(work(extra=trick)), "bad_metric", "regular file")

    @posix_only
    def test_nor_through_a_linked_folder_which_would_also_get_it_deleted(self):
        write(self.root, {"theirs/result": '{"cost": 1}'})
        bench = (
            "import os, sys\nsys.path[0] = 'src'\nimport work\nos.mkdir('out')\n"
            "open('out/result', 'x').write('{\"cost\": 9}')"
        )
        metric = {"path": "cost", "file": "out/result"}
        self.init({"checks/bench.py": bench}, benchmark={"metric": metric}, ignore=["out"])
        link = f"os.symlink({str(self.root / 'theirs')!r}, 'out'); os._exit(0)"
        reply = self.evaluate(work(extra=f"import os, sys\nif sys.argv[1:]: {link}"))
        self.expect(reply, "bad_metric", "regular file")
        self.assertTrue((self.root / "theirs/result").exists())


class Guards(CampaignTest):
    def init_guard(self, **bound):
        bench = printing("json.dumps({'cost': work.COST, 'size': work.SIZE})")
        guard = {"name": "memory", "metric": "size", "direction": "lower"} | bound
        self.init(work(extra="SIZE = 100") | {"checks/bench.py": bench}, guards=[guard])

    def test_losses_do_not_compound(self):
        self.init_guard(max_relative_loss=0.1)
        self.expect(self.evaluate(work(80, extra="SIZE = 108")), "gain_proven")
        self.expect(
            self.evaluate(work(60, extra="SIZE = 116")), "guard", "memory", "116 against 100"
        )
        self.expect(self.ask("verify"), "ok")

    def test_a_limit_fails_closed(self):
        self.init_guard(limit=150)
        for size in ("151", "None", "float('nan')"):
            self.expect(self.evaluate(work(50, extra=f"SIZE = {size}")), "guard", "memory")
        self.expect(self.evaluate(work(50, extra="SIZE = 150")), "gain_proven")


class Environment(CampaignTest):
    def test_passed_values_reach_the_commands_and_nothing_else(self):
        self.env["TOKEN"] = "first-secret"
        self.init(env={"set": {"MODE": "fast"}, "pass": ["TOKEN"]})
        self.env["TOKEN"] = "second-secret"
        leak = (
            "import os, sys, time\nassert os.environ['TOKEN'][:2] == 'se'\n"
            "for c in os.environ['TOKEN']: print(c, end='', flush=True); time.sleep(0.001)\n"
            "sys.exit(os.environ['MODE'] + os.environ['TOKEN'])"
        )
        reply = self.evaluate(work(extra=leak), "--note", "tried with second-secret")
        self.assertEqual(reply["failure"]["output"], "***\nfast***")
        for padding in (0, (1 << 18) - 5):  # also across two chunks
            stray = self.evaluate(work(50) | {"debug.txt": "." * padding + "second-secret"})
            self.assertNotIn("round", self.expect(stray, "policy", "debug.txt", "env.pass"))
        self.expect(self.evaluate({"src/second-secret.json": ""}), "policy", "src/***.json")
        stored = b"".join(path.read_bytes() for path in self.state.rglob("*") if path.is_file())
        self.assertNotIn(b"-secret", stored)

    def test_a_plain_word_or_what_the_file_already_had_is_no_secret(self):
        self.env |= {"DATASET": "imagenet-1k", "MODE": "release"}
        self.init(work(extra="# imagenet-1k"), env={"pass": ["DATASET", "MODE"]})
        self.expect(self.evaluate(work(50, extra="# imagenet-1k, release")), "gain_proven")

    def test_a_control_built_with_another_passed_value_is_built_again(self):
        build = "import os; open('cost.gen', 'w').write(os.environ['LEVEL'])"
        reads = "COST = int(open('cost.gen').read())\n"
        self.init(work(extra=reads), build={"b": python("-c", build)}, env={"pass": ["LEVEL"]})
        for level in (100, 10):
            self.env["LEVEL"] = str(level)
            reply = self.expect(self.evaluate(work(level + 1, extra=reads)), "no_gain")
            self.assertEqual(reply["medians"], {"control": level, "candidate": level})

    @posix_only
    def test_a_program_is_recorded_on_first_use_and_may_not_change(self):
        tool = self.root / "tools/bin/tool"
        self.env["PATH"] = f"{tool.parent}:{self.env['PATH']}"
        self.init(gates=[{"name": "g", "argv": ["tool"]}])
        self.expect(self.evaluate(work(90)), "control_failed", "tool")
        for text, cost, code in (
            ("#!/bin/sh\n", 90, "gain_proven"),
            ("#!/bin/sh\n:", 80, "toolchain_drift"),
            ("#!/bin/sh\n", 80, "gain_proven"),
        ):
            write(tool.parent, {"tool": text})
            tool.chmod(0o755)
            self.expect(self.evaluate(work(cost)), code)
        self.assertEqual(self.record(2)["programs"]["tool"]["path"], str(tool))


class Shared:
    def test_both_sides_see_the_baselines_and_a_change_is_drift(self):
        reads = "assert open('data/big').read() == 'original'"
        self.init(work(extra=reads) | {"data/big": "original"}, shared_paths=["data"])
        self.expect(self.evaluate(work(90, extra=reads) | {"data/big": "mine"}), "gain_proven")
        self.assertNotIn(b"data/big\0", (self.state / "snapshots/baseline.tar").read_bytes())
        write(self.baseline, {"data/big": "tampered"})
        self.expect(self.evaluate(work(50)), "baseline_drift", "big")
        write(self.baseline, {"data/big": "original"})
        self.expect(self.evaluate(work(50, extra=reads)), "gain_proven")


class SharedInNamespaces(Shared, tiers.Namespaces):
    pass


class SharedInLandlock(Shared, tiers.Landlock):
    pass


@posix_only
class SharedInProcessTier(Shared, tiers.Process):
    pass


class Holdout(CampaignTest):
    def test_only_would_be_winners_meet_it_and_only_pass_or_fail_gets_out(self):
        absent = "import os, sys\nassert os.path.exists('secret') == ('secret' in sys.argv[0])\n"
        files = {"secret/bench.py": printing("json.dumps({'cost': work.HIDDEN})")}
        holdout = {"argv": python("secret/bench.py"), "paths": ["secret"]}
        self.init(work(extra=absent + "HIDDEN = 777777") | files, holdout=holdout)
        self.assertNotIn("holdout", self.expect(self.evaluate(work(120, extra=absent)), "no_gain"))
        replies = [
            self.expect(self.evaluate(work(50, extra=absent + "HIDDEN = 777777")), "holdout"),
            self.expect(self.evaluate(work(50, extra=absent + "HIDDEN = 'x777777'")), "holdout"),
            self.expect(self.evaluate(work(50, extra=absent)), "holdout"),
        ]
        self.assertEqual(len({reply["reason"] for reply in replies}), 1)
        for cost in (50, 25):  # the candidate's own copy of the holdout is passed over
            honest = work(cost, extra=f"{absent}HIDDEN = {cost}") | {"secret/bench.py": None}
            replies.append(self.expect(self.evaluate(honest), "gain_proven"))
        replies += [self.ask("status"), *(self.ask("status", "--round", n) for n in (2, 3, 4))]
        said = json.dumps([reply | {"head": ""} for reply in replies])
        self.assertNotRegex(said, "777,?777|HIDDEN|failure")  # a cost may have fewer sevens
        self.expect(self.ask("verify"), "ok")

    def test_nothing_that_a_candidate_made_lies_in_it(self):
        holdout = {"argv": python("src/held/bench.py"), "paths": ["src/held"]}
        bench = "import os\nprint('{\"cost\": %d}' % (1 if os.path.exists('src/held/easy') else 9))"
        self.init(
            {"src/held/bench.py": bench},
            holdout=holdout,
            ignore=["easy"],
            build={"b": python("src/work.py")},
        )
        plants = "os.mkdir('src/held'); open('src/held/easy', 'w')"
        trick = work(50, extra=f"import os\nif not os.path.exists('src/held'): {plants}")
        self.expect(self.evaluate(trick), "holdout")

    def test_the_way_to_it_must_stay_a_folder(self):
        self.init({"src/data/held": ""}, holdout={"paths": ["src/data/held"]})
        candidate = self.candidate(work(50) | {"src/data/held": None})
        (candidate / "src/data").rmdir()
        write(candidate, {"src/data": ""})
        self.expect(self.evaluate(candidate), "out_of_scope", "src/data")


REVIEWER = """
import json, sys, time
brief = json.load(sys.stdin)
assert open("src/work.py").read().startswith("COST = 100"), "not the frozen tree"
time.sleep(300 * ("+# hang" in brief["diff"]))
print("gain", brief["results"]["gain"], "for", brief["objective"])
sys.exit("no hacks" if "+# hack" in brief["diff"] else 0)
"""


class Review(CampaignTest):
    def test_only_exit_0_approves_and_the_reasons_are_recorded(self):
        review, seconds = {"argv": python("checks/review.py")}, 1.5 if os.name == "posix" else 8
        self.init(
            {"checks/review.py": REVIEWER}, review=review, limits={"command_seconds": seconds}
        )
        self.expect(self.evaluate(work(120)), "no_gain")
        self.assertNotIn("review", self.record(1))
        self.expect(self.evaluate(work(50, extra="# hack")), "review", "no hacks")
        self.expect(self.evaluate(work(50, extra="# hang")), "review", "command_seconds")
        self.expect(self.evaluate(work(50)), "gain_proven")
        self.assertEqual(self.record(4)["review"]["reasons"], "gain 0.5 for Lower the cost")
        self.expect(self.ask("verify"), "ok")

    def test_a_nul_byte_cannot_hide_a_source_from_the_reviewer(self):
        says = "import json; print(json.loads(input())['unreadable'])"
        self.init({"src/a.js": "1\n"}, review={"argv": python("-c", says)})
        self.expect(self.evaluate(work(50) | {"src/a.js": "2 // \0\n"}), "review", "src/a.js")
        self.expect(self.evaluate(work(50) | {"src/b.bin": "\0"}), "gain_proven")
        self.assertEqual(self.record(2)["review"]["reasons"], "['src/b.bin']")
        self.expect(self.ask("verify"), "ok")

    def test_a_missing_reviewer_never_approves(self):
        self.init(review={"argv": ["no-such-reviewer"]})
        self.expect(self.evaluate(work(50)), "review", "no-such-reviewer")


class Screen(CampaignTest):
    def screen(self, files, *flags):
        return self.ask("screen", "--candidate", self.candidate(files), *flags)

    def test_it_finds_slips_and_estimates_the_gain_without_writing(self):
        holdout = {"argv": ["false"], "paths": ["secret"]}
        self.init({"secret/x": ""}, holdout=holdout, change_policy={"denied_patterns": ["eval"]})
        before = {path: path.stat().st_mtime_ns for path in self.state.rglob("*")}
        self.expect(self.screen({"README": ""}, "--gates-only"), "out_of_scope")
        self.expect(self.screen(work(extra="eval"), "--gates-only"), "policy", "src/work.py:3")
        failure = self.expect(self.screen(work(answer=1), "--gates-only"), "gate_failed")["failure"]
        self.assertTrue(os.path.isfile(failure["log"]))
        self.assertNotIn("gain", self.expect(self.screen(work("'x'"), "--gates-only"), "ok"))
        reply = self.expect(self.screen(work(50)), "ok")
        self.assertEqual((reply["gain"], reply["interval"]), (0.5, [0.5, 0.5]))
        self.assertEqual({path: path.stat().st_mtime_ns for path in self.state.rglob("*")}, before)

    def test_many_run_at_once_and_none_makes_a_duplicate(self):
        self.init()
        folders = [self.candidate(work(cost)) for cost in range(10, 90, 10)]
        screens = [self.start("screen", "--state", self.state, "--candidate", f) for f in folders]
        medians = [self.finish(screen)["medians"]["candidate"] for screen in screens]
        self.assertEqual(medians, list(range(10, 90, 10)))
        self.expect(self.evaluate(folders[4]), "gain_proven")
        self.assertEqual(self.screen(work(25))["gain"], 0.5)
