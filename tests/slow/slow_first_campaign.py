"""The commands of the walk-throughs, as a reader would paste them."""

import json
import os
import shlex
import subprocess
import sys

from tests.manual import shell_blocks
from tests.outside import needs
from tests.support import RUNNER, CampaignTest, posix_only, write


@posix_only
class FirstCampaign(CampaignTest):
    def paste(self, script):
        programs = {"improvement-runner": [sys.executable, RUNNER]}
        programs["python3"] = [os.path.realpath(sys.executable)]
        for name, command in programs.items():
            write(self.root, {f"bin/{name}": f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n'})
            (self.root / "bin" / name).chmod(0o755)
        self.env["PATH"] = f"{self.root / 'bin'}:{self.env['PATH']}"
        self.env.pop("VIRTUAL_ENV", None)
        options = {"cwd": self.root, "env": self.env, "capture_output": True, "text": True}
        done = subprocess.run(["sh", "-ec", script], **options)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return [json.loads(line) for line in done.stdout.splitlines()]

    @needs("git")
    def test_the_pages_commands_end_in_a_patch(self):
        replies = self.paste("".join(shell_blocks("docs/campaign.md")))
        statuses = [reply["status"] for reply in replies]
        self.assertEqual(statuses, "ok ok ready accepted ok ok ok ready ready".split())
        self.assertNotIn("lost", (self.root / "primes/primes.py").read_text())
        self.assertEqual(replies[-2]["incumbent"], 1)
        self.assertTrue(replies[-1]["baseline_is_parents_best"])
        self.assertIn("+++ b/primes.py", (self.root / "winner.patch").read_text())

    def test_the_training_page_ends_in_a_contract_on_the_loss(self):
        self.paste("".join(shell_blocks("docs/training.md")))
        benchmark = json.loads((self.root / "contract.json").read_text())["benchmark"]
        self.assertEqual((benchmark["noise"], benchmark["metric"]["pick"]), ("normal", "last"))

    @needs("git")
    def test_compare_finds_the_same_gain(self):
        project, _, _, _, change, *_ = shell_blocks("docs/campaign.md")
        git = "git -c user.name=test -c user.email=test@example.invalid"
        commit = f"git init -qb main && git add . && {git} commit -qm Start\n"
        edit = change.partition("improvement-runner")[0]
        replies = self.paste("".join([project, commit, edit, *shell_blocks("docs/compare.md")]))
        self.assertEqual([reply["code"] for reply in replies], ["better", "better"])
        self.assertTrue((self.root / "evidence/frozen.json").exists())
