"""Scenes for faults, and what must hold after each."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from improvement.state.ledger.companions import COMPANIONS
from tests import ROOT
from tests.support import CONTRACT, POSIX, PROJECT, CampaignTest, work, write

MODES = ("once", "always", "kill")
LIMITS = CONTRACT["limits"]


def unsynced(events, state):
    """Replays a trace on a disk that keeps only what was synced, and yields what a power cut
    could take from under a rename or a reply."""
    data, names = set(), set()

    def at_risk(*exempt):
        return sorted(
            path
            for path in data | (names - set(exempt))
            if (path + "/").startswith(f"{state}/") and path != f"{state}/lock"
            if ".tmp" not in path.removeprefix(str(state))
            or any((path + "/").startswith(source + "/") for source in exempt[:1])
        )

    for kind, *paths in events:
        path = paths[0]
        if kind == "create":
            names.add(path)
        elif kind == "write":
            data.add(path)
        elif kind == "fsync":
            data.discard(path)
            names -= {name for name in names if os.path.dirname(name) == path}
        elif kind == "unlink":
            data.discard(path)
            names.discard(path)
        elif kind == "rename":
            # An object refers to nothing, and nothing refers to it yet.
            risks = sorted(data & {path}) if "/objects/" in path else at_risk(*paths)
            if risks and path.startswith(str(state)):
                yield paths[1], risks
            names = names - {path} | {paths[1]}
        elif kind == "reply" and '"head"' in path and '"error"' not in path:
            derived = f"{state}/state.json"
            if risks := [risk for risk in at_risk() if risk != derived]:
                yield "the reply", risks


class CrashTest(CampaignTest):
    runner = (str(ROOT / "tests" / "faults.py"),)

    def setUp(self):
        super().setUp()
        self.trace, self.scratch = self.root / "trace", self.root / "tmp"
        self.env["TRACE"] = str(self.trace)

    def events(self):
        return [json.loads(line) for line in self.trace.read_bytes().splitlines()]

    def struck(self, fault, *arguments):
        """The reply, or None from a killed runner."""
        self.env["FAULT"] = fault
        process = self.start(*arguments)
        del self.env["FAULT"]
        if fault.startswith("kill"):
            self.assertEqual(process.communicate(timeout=300), (b"", b""))
            reply = None
        else:
            reply = self.finish(process)
        self.assertIn("fault", [event[0] for event in self.events()])
        return reply

    def count_points(self, arguments):
        self.reset()
        self.assertEqual(self.cli(*arguments).exit_code, 0)
        changes = [event for event in self.events() if event[0] != "reply"]
        progress = ["write", str(self.state / "lock")]
        return len(changes) - max(changes.count(progress) - 1, 0)

    def reset(self):
        for folder in (self.state, self.scratch):
            shutil.rmtree(folder, ignore_errors=True)
        self.scratch.mkdir()
        self.trace.write_bytes(b"")
        if (self.root / "saved").exists():
            shutil.copytree(self.root / "saved", self.state)

    def set_init_scene(self):
        write(self.baseline, PROJECT)
        write(self.root, {"contract.json": json.dumps(CONTRACT)})
        self.winner = self.candidate(work(50))
        where = ("--baseline", self.baseline, "--state", self.state)
        return ("init", "--contract", self.root / "contract.json", *where)

    def check_after_init(self, arguments, reply):
        if reply and reply.exit_code:
            self.expect(reply, "io")
        if (self.state / "frozen.json").exists():
            self.expect(self.ask("verify"), "ok")
        else:
            self.assertTrue(not reply or reply.exit_code, reply)
            self.expect(self.ask("verify"), "no_campaign")
            self.expect(self.cli(*arguments), "ready")
        self.assertEqual({name: (self.state / name).read_text() for name in COMPANIONS}, COMPANIONS)
        self.check_ledger(self.expect(self.evaluate(self.winner), "gain_proven"))

    def set_round_scene(self):
        """Round 1 won and round 2 was cut off, so a fault can strike the recovery too."""
        self.init()
        self.head = self.expect(self.evaluate(work(80)), "gain_proven")["head"]
        self.cut_off(2, work(70))
        shutil.copytree(self.state, self.root / "saved")
        self.winner = self.candidate(work(20))
        candidate = self.candidate(work(50) | {"src/new.bin": b"\0new"})
        return ("evaluate", "--state", self.state, "--candidate", candidate)

    def cut_off(self, number, changes):
        """Kills the runner in the middle of its first sample's log."""
        log = self.state / f"rounds/{number:03}/benchmark"
        where = ("--state", self.state, "--candidate", self.candidate(changes))
        self.struck(f"kill:write {log}", "evaluate", *where)

    def check_after_round(self, reply):
        """Returns the code of the round that the fault struck, if it was opened."""
        self.assertEqual(
            self.expect(self.ask("verify", "--head", self.head), "ok")["pinned_rounds"], 1
        )
        finished = {path: path.read_bytes() for path in self.state.glob("rounds/*/round.json")}
        opened = (self.state / "rounds/003").exists()
        was_finished = (self.state / "rounds/003/round.json").exists()
        if reply and reply["status"] == "accepted":
            self.assertEqual(self.ask("verify", "--head", reply["head"])["pinned_rounds"], 3)
        elif reply:
            self.expect(reply, "io")  # never the candidate's fault
        shown = self.ask("status")["campaign"]["rounds_left"]

        last = self.expect(self.evaluate(self.winner), "gain_proven")
        self.assertEqual(last["round"], 3 + opened)
        self.assertEqual(last["campaign"]["rounds_left"], shown - 1)
        self.assertEqual({path: path.read_bytes() for path in finished}, finished)
        self.assertEqual(self.record(2)["code"], "interrupted")
        self.check_ledger(last)
        if opened:
            code = self.record(3)["code"]
            self.assertIn(code, ("gain_proven", "io") if was_finished else ("interrupted",))
            self.assertEqual(self.record(4)["control"], 3 if code == "gain_proven" else 1)
            return code
        return None

    def check_ledger(self, last):
        """The budget is the records' sum, each once; nothing is left over or was left unsynced."""
        records = [self.record(number) for number in range(1, last["round"] + 1)]
        charged = [
            record
            for record in records
            if record["status"] != "error" or any(series["pairs"] for series in record["series"])
        ]
        self.assertEqual(last["campaign"]["rounds_left"], LIMITS["max_rounds"] - len(charged))
        self.assertTrue(all(record["seconds"] > 0 for record in records))
        left = LIMITS["wall_seconds"] - sum(record["seconds"] for record in records)
        self.assertAlmostEqual(last["campaign"]["seconds_left"], left, delta=0.051)
        self.assertEqual(self.expect(self.ask("verify"), "ok")["head"], last["head"])
        self.assertEqual([*self.state.rglob("*.tmp"), *self.state.rglob("open.json")], [])
        if POSIX:  # Windows has no way to sync a folder
            self.assertEqual(list(unsynced(self.events(), self.state)), [])

    def try_init_fault(self, arguments, mode, point):
        with self.subTest(mode=mode, point=point):
            self.reset()
            self.check_after_init(arguments, self.struck(f"{mode}:{point}", *arguments))

    def try_round_fault(self, arguments, mode, point):
        with self.subTest(mode=mode, point=point):
            self.reset()
            return self.check_after_round(self.struck(f"{mode}:{point}", *arguments))

    def in_own_mount_namespace(self):
        """Runs this test again where it may mount, and says whether this is that run."""
        if os.environ.get("OWN_MOUNTS"):
            return True
        unshare = ["unshare", "--user", "--map-root-user", "--mount"]
        probe = subprocess.run(
            [*unshare, "mount", "-t", "tmpfs", "x", self.root], capture_output=True
        )
        if probe.returncode and os.environ.get("IMPROVEMENT_TESTS") != "all":
            self.skipTest("needs user and mount namespaces")
        again = [*unshare, sys.executable, "-m", "unittest", self.id()]
        env = os.environ | {"OWN_MOUNTS": "1"}
        done = subprocess.run(again, cwd=ROOT, env=env, stderr=subprocess.PIPE, text=True)
        self.assertEqual(done.returncode, 0, done.stderr)
        return False

    def move_to_small_disk(self):
        """The state directory and the workspaces."""
        small = self.root / "small"
        small.mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2m", "small", small], check=True)
        self.addCleanup(subprocess.run, ["umount", "--lazy", small], check=True)
        self.state, self.scratch = small / "state", small / "tmp"
        self.scratch.mkdir()
        self.env["TMPDIR"] = str(self.scratch)

    @contextmanager
    def room_for(self, pages):
        ballast, info = Path(self.state.parent, "ballast"), os.statvfs(self.state.parent)
        ballast.write_bytes(bytes((info.f_bavail - pages) * info.f_bsize))
        try:
            yield
        finally:
            ballast.unlink()
