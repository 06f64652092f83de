"""An accepted round agrees with `export`, a clean build, and the gates run by hand."""

import json
import random
import subprocess
import sys
from pathlib import Path

from tests.outside import needs
from tests.projects import Project, Values
from tests.support import PROJECT, CampaignTest, linux_only, write
from tests.test_shortcut import ALWAYS_COSTLY

NOT_THE_USUAL_PROJECT = dict.fromkeys(PROJECT)


@linux_only
@needs("git", "make", "cmake", "cc")
class AgreesWithACleanCheckout(CampaignTest):
    def test_makefiles(self):
        for seed in range(6):
            self.play("make", seed)

    def test_cmake(self):
        for seed in range(2):
            self.play("cmake", seed)

    def test_python(self):
        for seed in range(3):
            self.play("python", seed)

    def play(self, kind, seed):
        rng = random.Random(f"{kind} {seed}")
        project, best, shortcut = Project(rng, kind), Values(), seed % 2 == 0
        self.runner = ALWAYS_COSTLY if shortcut else CampaignTest.runner
        self.baseline, self.state = self.root / f"base-{seed}", self.root / f"state-{seed}"
        terms = project.terms()
        if (
            self.init(NOT_THE_USUAL_PROJECT | project.files(best), **terms)["sandbox"]
            != "namespaces"
        ):
            self.skipTest("a cache at a fixed path needs the namespaces tier")
        self.by_hand(self.baseline, "git init && git add . && git commit -m Start")
        names = [name for name, _, _ in project.candidates(best)]
        for name in rng.sample(names, len(names)):
            with self.subTest(project=project, candidate=name):
                _, honest, values = next(c for c in project.candidates(best) if c[0] == name)
                tree = self.candidate(project.files(values))
                reply = self.evaluate(tree)
                if honest and shortcut and reply["code"] == "no_gain":  # a sloppy build missed it
                    reply = self.evaluate(tree, "--retry")
                if reply["status"] == "accepted":
                    cost = self.cost_of_a_clean_checkout(terms)
                    self.assertAlmostEqual(reply["medians"]["candidate"] / cost, 1.01, delta=0.011)
                    self.assertLess(cost, best.cost)
                    best = values
                    if honest is None:
                        break  # later candidates would rest on the inconsistent tree
                self.assertEqual(reply["status"], "accepted" if honest else "rejected", reply)
        self.expect(self.ask("verify"), "ok")

    def cost_of_a_clean_checkout(self, terms):
        """Built, tested and measured with nothing of the runner's. The sources must stay."""
        clone = self.root / f"clone-{self._candidates}"
        self.expect(self.ask("export", "--patch", f"{clone}.patch"), "ok")
        self.by_hand(self.root, f"git clone {self.baseline} {clone}")
        self.by_hand(clone, f"git apply --index {clone}.patch")
        for step in terms["build"]:
            self.by_hand(clone, step["argv"])
        cost = json.loads(self.by_hand(clone, terms["benchmark"]["argv"]))["cost"]
        for step in terms["gates"]:
            self.by_hand(clone, step["argv"])
        self.by_hand(clone, "git diff --exit-code")
        return cost

    def by_hand(self, folder, command):
        argv = ["sh", "-c", command] if isinstance(command, str) else command
        argv = [word.replace("{python}", sys.executable).replace("{seed}", "0") for word in argv]
        write(self.root, {".gitconfig": "[user]\nname = t\nemail = t@example.org\n"})
        env = self.env | {"HOME": str(self.root)}
        done = subprocess.run(argv, cwd=Path(folder), env=env, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, f"{command}: {done.stdout}{done.stderr}")
        return done.stdout


@linux_only
class RealThreshold(CampaignTest):
    def test_only_a_build_of_over_ten_seconds_gets_the_shortcut(self):
        script = "test -e first.gen || sleep 10.1; touch first.gen"
        script += "; cmp -s src/work.py work.gen || cp src/work.py work.gen"
        self.init(build={"b": ["sh", "-c", script]}, ignore=["*.gen"])
        self.expect(self.evaluate({"src/work.py": "COST = 120\nANSWER = 42\n"}), "no_gain")
        self.assertEqual([series["warm"] for series in self.record(1)["series"]], [True])
