"""The three ways to install. pip fetches setuptools, so this needs a package index."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

from improvement.base import identity
from tests import ROOT
from tests.installed import NEW_PROJECT, build_single_file, make_exact
from tests.outside import needs
from tests.support import CampaignTest, posix_only, work, write


def run(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def fresh_environment(folder, package=None):
    venv.create(folder, symlinks=True)
    if package:
        run(sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", package)
    return folder / "bin"


@posix_only
@needs("git", module="pip")
class InstallTest(CampaignTest):
    @classmethod
    def setUpClass(cls):
        home = Path(cls.enterClassContext(tempfile.TemporaryDirectory())).resolve()
        source = home / "source"
        shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".git", ".*_cache", ".venv"))
        git = ("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid")
        for step in (["init"], ["add", "."], ["commit", "-m", "Import"]):
            run(*git, *step, cwd=source)
        run(sys.executable, "-m", "pip", "wheel", "--wheel-dir", home / "dist", source)
        (wheel,) = (home / "dist").iterdir()  # and so it has no dependencies
        single_file = build_single_file(home / "improvement_runner.py")
        cls.ways = {
            "wheel": [fresh_environment(home / "a", wheel) / "improvement-runner"],
            "git": [fresh_environment(home / "b", f"git+{source.as_uri()}") / "improvement-runner"],
            "single file": [fresh_environment(home / "c") / "python", single_file],
        }
        shutil.rmtree(source)

    def setUp(self):
        super().setUp()
        self.env.pop("PYTHONPATH", None)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(self.root)

    def command(self, *arguments):
        return [*self.ways[self.way], *map(str, arguments)]

    def whole_campaign(self, way):
        self.way = way
        write(self.baseline, NEW_PROJECT)
        file, where = self.root / "contract.json", ("--baseline", self.baseline)
        flags = ("--out", file, "--benchmark", "{python} checks/bench.py", "--allow", "src")
        self.expect(self.cli("template", *where, *flags), "ok")
        make_exact(file)
        self.expect(self.cli("calibrate", "--contract", file, *where), "ok")
        self.expect(self.cli("init", "--contract", file, *where, "--state", self.state), "ready")
        frozen = json.loads((self.state / "frozen.json").read_text())
        self.assertEqual(frozen["runner"], identity.describe())
        self.expect(self.ask("screen", "--candidate", self.candidate(work(1, 0))), "gate_failed")
        self.expect(self.evaluate(work(50)), "gain_proven")
        self.expect(self.ask("recheck"), "holds")
        self.expect(self.ask("verify"), "ok")
        self.expect(self.ask("export", "--patch", "winner.patch"), "ok")
        self.assertIn("+COST = 50", Path("winner.patch").read_text())
        self.expect(self.ask("report", "--out", "report.html"), "ok")
        self.assertIn("COST = 50", Path("report.html").read_text())

    def test_from_a_wheel(self):
        self.whole_campaign("wheel")

    def test_from_a_git_url(self):
        self.whole_campaign("git")

    def test_as_the_single_file(self):
        self.whole_campaign("single file")

    def test_each_continues_the_campaign_of_the_others(self):
        self.way = "wheel"
        self.init()
        for cost, way in zip((80, 60, 40), ("git", "single file", "wheel"), strict=True):
            self.way = way
            head = self.expect(self.evaluate(work(cost)), "gain_proven")["head"]
        for way in self.ways:
            self.way = way
            self.expect(self.ask("verify", "--head", head), "ok")
