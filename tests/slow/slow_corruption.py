"""Every corruption and forgery. With `-s`, pytest shows how many were tried."""

import shutil
from unittest import mock

from improvement.audit import samples
from improvement.commands import verify
from improvement.state import records
from improvement.state.ledger.companions import COMPANIONS
from tests.crashes import CrashTest
from tests.evidence import FIXTURE, WON, EvidenceTest, contents, corruptions
from tests.support import CONTRACT, RUNNER, linux_only, python, work, write
from tests.test_verify import FORGERIES, ForgeryTest


class EveryFile(EvidenceTest, CrashTest):
    def sweep(self, title, files):
        self.runner = (RUNNER,)
        cases = list(corruptions(files))
        for name, content in cases:
            self.expect_named(name, content)
        self.expect(self.ask("verify"), "ok")
        print(f"\n{title}: {len(files)} files, {len(cases)} corruptions")

    def test_the_stored_campaign(self):
        self.receive()
        self.sweep("format 1", contents(self.state))

    def test_a_campaign_with_an_open_round(self):
        self.set_round_scene()
        files = contents(self.state)
        self.assertIn("rounds/002/open.json", files)
        # Until the round is recorded, its logs are unfinished writes.
        unfinished = [n for n in files if n.startswith("rounds/002") and n.endswith(".log")]
        others = ("lock", *COMPANIONS)  # which are not evidence
        self.sweep("open round", {n: files[n] for n in files.keys() - {*others, *unfinished}})
        write(self.state, dict.fromkeys(others))
        self.expect(self.ask("verify"), "ok")

    def test_a_campaign_with_files_that_are_not_stored(self):
        self.init({".gitignore": "*.bin\n", "checks/data.bin": "ignored"})
        self.expect(self.evaluate(work(50) | {"notes": "refused"}), "out_of_scope")
        files = contents(self.state)
        self.sweep("not stored", {n: files[n] for n in files.keys() - {"lock", *COMPANIONS}})


class EveryForgery(ForgeryTest):
    def test_resealed_records(self):
        self.expect_caught(FORGERIES)
        print(f"\n{len(FORGERIES)} forgeries")

    def test_a_round_beyond_the_budget(self):
        self.receive()
        self.forge(2, lambda record: record.update(seconds=600.0))
        shutil.copytree(FIXTURE / "state/rounds/003", self.state / "rounds/003")
        head = self.unsealed("state.json")["head"]
        self.forge(3, lambda record: record.update(previous=head))
        self.expect(self.ask("verify"), "corrupt", "rounds/003/round.json is over the budget")

    def test_a_failed_gate_said_to_have_passed(self):
        self.receive()
        log = self.state / "rounds/001/candidate-gate-1.log"
        log.write_bytes(log.read_bytes().replace(b"exit 0", b"exit 1"))
        self.forge(WON, lambda record: None)
        self.expect(self.ask("verify"), "corrupt", "without passing gate answer")

    def test_sealed_nonsense_gets_a_reply(self):
        for name in ("frozen.json", "state.json", "rounds/007/round.json"):
            self.receive()
            write(self.state, {name: records.seal({"nonsense": 1})})
            with self.subTest(name):
                self.expect(self.ask("verify"), "corrupt", name)
                self.expect(self.ask("export", "--patch", self.root / "patch"), "corrupt", name)


class HonestRounds(EvidenceTest):
    def test_no_refusal_is_taken_for_a_forgery(self):
        load = "import sys; sys.path[0] = 'src'; import work"
        hidden = load + "; print('{\"cost\": %s}' % getattr(work, 'HIDDEN', work.COST))"
        holdout = {"argv": python("hidden/bench.py"), "paths": ["hidden"]}
        self.init(
            {"hidden/bench.py": hidden},
            build=[{"name": "load", "argv": python("-c", load)}],
            gates=[CONTRACT["gates"][0] | {"same_output": True}],
            benchmark={"max_ratio": 10},
            holdout=holdout,
            change_policy={"denied_patterns": ["eval"]},
            review={"argv": python("-c", "import sys; sys.exit('sloppy' in sys.stdin.read())")},
        )
        sampled = "import sys\nif 'bench' in sys.argv[0]: "
        rounds = {
            "unchanged": {},
            "out_of_scope": {"README": "x"},
            "policy": work(50, extra="eval\n"),
            "build_failed": work(50, extra="("),
            "output_differs": work(50, extra="print(1)\n"),
            "benchmark_failed": work(50, extra=sampled + "sys.exit(3)\n"),
            "mutated": work(50, extra=sampled + "open('src/cache', 'w')\n"),
            "implausible": work(1),
            "holdout": work(50, extra="HIDDEN = 200\n"),
            "review": work(50, extra="# sloppy\n"),
            "gain_proven": work(50),
        }
        for code, changes in rounds.items():
            self.expect(self.evaluate(changes), code)
        self.expect(self.evaluate(work(50), "--retry"), "unchanged")
        self.assertEqual(self.expect(self.ask("verify"), "ok")["rounds"], len(rounds) + 1)


class Growth(EvidenceTest):
    def test_the_pairs_that_are_judged_grow_in_step_with_a_series(self):
        self.init(benchmark={"repeats": 400})
        self.expect(self.evaluate(work(50)), "gain_proven")
        with mock.patch.object(samples, "decide", wraps=samples.decide) as decide:
            self.assertEqual(verify.run(str(self.state), None)["rounds"], 1)
        judged = sum(len(call.args[0].pairs) for call in decide.call_args_list)
        self.assertLessEqual(judged, 64 * 65 // 2 + 3 * 400)  # every look would make it 80,200

    @linux_only
    def test_memory_does_not_grow_with_a_log(self):
        shout = python("-c", "for _ in range(100): print('x' * 1_000_000)")
        gate = {"name": "loud", "argv": shout, "same_output": True}
        self.init(gates=[gate], limits={"output_bytes": 200_000_000})
        self.expect(self.evaluate(work(50)), "gain_proven")
        limit = "import resource as r, os, sys; r.setrlimit(r.RLIMIT_DATA, (50 << 20,) * 2)"
        self.runner = ("-c", f"{limit}; os.execv(sys.executable, sys.orig_argv[:2] + sys.argv[1:])")
        self.runner += (RUNNER,)
        self.expect(self.ask("verify"), "ok")
