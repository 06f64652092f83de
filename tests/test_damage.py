"""Every command notices damage to the evidence that it rests on; an auditor sees the machine."""

import os
import shutil
import subprocess
import sys

from tests.evidence import EvidenceTest, contents
from tests.outside import needs
from tests.support import PROJECT, posix_only, work, write


class Noticed(EvidenceTest):
    def setUp(self):
        super().setUp()
        self.init()
        self.heads = [self.evaluate(work(cost))["head"] for cost in (120, 50, 60)]

    def test_no_pinned_file_can_change_and_let_a_round_win(self):
        candidate, files = self.candidate(work(10)), contents(self.state)
        pinned = [name for name in files if name.startswith(("rounds/001", "snapshots/"))]
        self.assertGreater(len(pinned), 8)
        for number, name in enumerate(pinned):
            with self.subTest(name):
                file = self.state / name
                before = file.stat()
                file.write_bytes(files[name][:-1] + b"?")
                os.utime(
                    file, ns=(before.st_atime_ns, before.st_mtime_ns + (os.name == "nt") * 100)
                )
                replies = [self.evaluate(candidate)]
                if number % 3 == 0:
                    replies.append(self.ask("export", "--patch", self.root / "patch"))
                    replies.append(self.ask("recheck"))
                    replies.append(self.ask("report", "--out", self.root / "report.md"))
                file.write_bytes(files[name])
                for reply in replies:
                    self.assertEqual(self.expect(reply, "corrupt")["file"], name)
        self.assertEqual(self.expect(self.evaluate(candidate), "gain_proven")["round"], 4)

    def test_status_checks_the_chain_the_newest_round_and_the_incumbents(self):
        winner = self.record(2)["candidate"]["changes"]["src/work.py"][-64:]
        logs = ["rounds/002/benchmark-against-0.log", "rounds/003/look.log"]
        for name in ("rounds/001/round.json", f"snapshots/objects/{winner}", *logs):
            sound = (self.state / name).read_bytes()
            write(self.state, {name: sound.replace(b"0", b"1")})
            self.assertEqual(self.expect(self.ask("status"), "corrupt")["file"], name)
            write(self.state, {name: sound})
        self.expect(self.ask("status"), "ready")

    def test_a_rollback_is_a_mismatch_whatever_else_is_missing(self):
        write(self.state, {"rounds/003/round.json": "damaged"})
        self.expect(self.ask("verify", "--head", self.heads[2]), "corrupt")
        shutil.rmtree(self.state / "rounds/003")
        for name in ("lock", "state.json", "rounds/001/round.json", "frozen.json"):
            write(self.state, {name: None})
            self.expect(self.ask("verify", "--head", self.heads[2]), "head_mismatch")
            self.expect(self.ask("verify", "--head", self.heads[1]), "corrupt")


class Circumstances(EvidenceTest):
    def test_a_round_records_its_machine_and_the_programs_versions(self):
        self.init()
        self.evaluate(work(120))
        record = self.record(1)
        self.assertEqual(record["versions"], {"{python}": f"Python {sys.version.split()[0]}"})
        machine = record["machine"]
        self.assertTrue(machine["processor"] and 1 <= machine["cores"] <= os.cpu_count(), machine)
        self.assertEqual(len(machine["load"]), 0 if os.name == "nt" else 2)

    @posix_only
    def test_the_packages_of_shared_environments_are_frozen(self):
        files = {
            "env/lib/python3.11/site-packages/some_lib-1.2.3.dist-info/METADATA": "",
            "env/conda-meta/some-tool-4.5-h0_1.json": "{}",
            "node_modules/@scope/a/package.json": '{"name": "@scope/a", "version": "6.7.8"}',
            "node_modules/broken/package.json": "[",
        }
        self.init(files, shared_paths=["env", "node_modules"])
        packages = self.unsealed("frozen.json")["surroundings"]["packages"]
        self.assertEqual(packages["env"], ["some-tool 4.5", "some_lib 1.2.3"])
        self.assertEqual(packages["node_modules"], ["@scope/a 6.7.8"])

    @posix_only
    @needs("git")
    def test_a_dirty_checkout_is_recorded_and_its_configuration_runs_nothing(self):
        write(self.baseline, PROJECT | {".gitattributes": "*.py filter=mine\n"})
        trap = f"touch {self.root}/ran; cat"
        who = ("-c", "user.name=t", "-c", "user.email=t@example.org", "-c", "commit.gpgsign=0")
        steps = [["init"], ["add", "."], ["commit", "-m", "x"]]
        steps += (["config", key, trap] for key in ("filter.mine.clean", "core.fsmonitor"))
        for step in steps:
            subprocess.run(
                ["git", "-C", self.baseline, *who, *step], check=True, capture_output=True
            )
        self.init()
        self.evaluate(work(120))
        self.assertIs(self.unsealed("frozen.json")["baseline"]["dirty"], False)
        self.assertIs(self.record(1)["candidate"]["dirty"], True)
        self.assertFalse((self.root / "ran").exists())
