import json
import re
import shlex
import shutil
import subprocess
import sys

from tests import ROOT
from tests.installed import put_on_path
from tests.manual import shell_blocks
from tests.outside import needs
from tests.support import CONTRACT, PROJECT, CampaignTest, merged, posix_only, write

EXAMPLE = ROOT / "examples" / "coordinator"

# Scripted: it halves the cost, while someone else lands the given change upstream.
RACING_PROPOSER = """\
import json, pathlib, subprocess, sys
json.load(sys.stdin)
work, (upstream, name, line) = pathlib.Path("src/work.py"), sys.argv[1:]
work.write_text(work.read_text() + "COST //= 2\\n")
with open(f"{upstream}/{name}", "a") as file:
    print(line, file=file)
subprocess.run(["git", "-C", upstream, "commit", "-qam", "Move on"], check=True)
print("halve the cost")
"""
SETTINGS = {
    "src/settings.py": "FACTOR = 1\nBROKEN = False\n",
    "checks/gate.py": "exec(open('src/settings.py').read())\nassert not BROKEN\n",
    "checks/bench.py": (
        "import sys\nsys.path[0] = 'src'\nimport settings, work\n"
        "print('{\"cost\": %s}' % (work.COST * settings.FACTOR))\n"
    ),
}


@posix_only
@needs("git")
class CoordinatorCase(CampaignTest):
    def setUp(self):
        super().setUp()
        put_on_path(self)
        self.example = shutil.copytree(EXAMPLE, self.root / "copied out")
        self.upstream, self.work = self.root / "upstream", self.root / "work"
        self.clone = self.work / "repo"
        for role in ("AUTHOR", "COMMITTER"):
            self.env |= {f"GIT_{role}_NAME": "test", f"GIT_{role}_EMAIL": "test@example.invalid"}

    def git(self, folder, *arguments):
        return subprocess.check_output(["git", "-C", folder, *arguments], env=self.env, text=True)

    def commit_upstream(self):
        for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
            self.git(self.upstream, *step)

    def subjects(self, folder):
        return self.git(folder, "log", "--format=%s", "--no-merges").splitlines()

    def script(self, name, *arguments):
        return shlex.join([sys.executable, str(self.example / name), *map(str, arguments)])

    def coordinator(self, *flags, proposer=("scripted_proposer.py",)):
        command = [sys.executable, self.example / "coordinator.py", *flags]
        command += ["--repo", self.upstream, "--work", self.work]
        command += ["--contract", self.example / "contract.json"]
        command += ["--proposer", self.script(*proposer)]
        return [*command, "--reviewer", self.script("scripted_reviewer.py")]

    def coordinate(self, *flags, **options):
        command = self.coordinator(*flags, **options)
        done = subprocess.run(command, env=self.env, capture_output=True, text=True)
        self.assertNotRegex(done.stderr, "(?m)^Traceback")
        lines = (self.work / "journal.jsonl").read_text().splitlines()
        self.journal = [json.loads(line) for line in lines]
        self.outcomes = [entry["outcome"] for entry in self.journal]
        return done

    def codes(self, campaign):
        return [attempt["reply"]["code"] for attempt in self.journal[campaign]["rounds"]]

    def use_the_examples_project(self):
        shutil.copytree(self.example / "project", self.upstream)
        self.commit_upstream()


class CoordinatorTest(CoordinatorCase):
    def from_the_log(self, campaigns):
        log = ("--failures", self.example / "failures.jsonl")
        return self.coordinate(
            *log, "--replay={python} -m checks.replay", f"--campaigns={campaigns}"
        )

    def race(self, name, line, *flags, **contract):
        if not self.upstream.exists():
            write(self.upstream, PROJECT | SETTINGS)
            self.commit_upstream()
        terms = merged(CONTRACT, {"limits": {"max_rounds": 1}, **contract})
        write(self.example, {"contract.json": json.dumps(terms), "racing.py": RACING_PROPOSER})
        return self.coordinate(*flags, proposer=("racing.py", self.upstream, name, line))

    def test_a_vetoed_gain_is_dropped_and_the_winner_lands_on_a_branch(self):
        self.use_the_examples_project()
        done = self.coordinate()
        self.assertEqual((done.returncode, self.outcomes), (0, ["kept"]), done)
        self.assertEqual(self.codes(0), ["review", "gain_proven"])
        vetoed, won = (attempt["reply"] for attempt in self.journal[0]["rounds"])
        self.assertGreater(vetoed["gain"], won["gain"])
        self.assertIn("eval would run", vetoed["failure"]["output"])
        self.assertIn("holds", done.stdout)
        self.assertEqual(self.git(self.clone, "branch", "--show-current"), "improvements\n")
        self.assertIn(won["head"], self.git(self.clone, "log", "-1"))
        self.assertEqual(self.subjects(self.upstream), ["Start"])

        self.git(self.upstream, "pull", "-q", "--ff-only", self.clone, "improvements")
        code = (self.upstream / "durations.py").read_text()
        self.assertIn("re.findall", code)
        self.assertNotIn("eval(", code)

    def test_the_proposers_copy_has_no_holdout(self):
        write(self.upstream, PROJECT | SETTINGS | {"hidden/answers": "held out"})
        self.commit_upstream()
        done = self.race("README", "more", holdout={"paths": ["hidden"]})
        self.assertEqual((done.returncode, self.outcomes), (0, ["kept"]), done)
        self.assertEqual(self.journal[0]["rounds"][0]["reply"]["holdout"], "pass")
        copy = self.work / "campaign-001/candidate-1"
        self.assertEqual({path.name for path in copy.iterdir()}, {"README", "checks", "src"})
        self.assertTrue((self.clone / "hidden/answers").exists())

    def test_the_manuals_commands(self):
        block = shell_blocks("docs/integrations.md")[0].rstrip()
        manual = (ROOT / "docs" / "integrations.md").read_text("utf-8")
        from_the_log = re.search(r"`(--failures .*?)`", manual)[1]
        for script, winner in ((block, "whole parts"), (f"{block} {from_the_log}", "add days")):
            out = subprocess.check_output(["sh", "-ec", script], cwd=ROOT, env=self.env, text=True)
            self.assertRegex(out, f"{winner}.*\n +gain_proven.*\n +recheck\n +holds.*\n +kept")

    def test_the_command_for_the_sample_issues(self):
        script = shell_blocks("examples/README.md")[-1]
        out = subprocess.check_output(["sh", "-ec", script], cwd=ROOT, env=self.env, text=True)
        self.assertRegex(out, r"(?s)taking issue 2:.*gain_proven.*holds.*kept")

    def test_a_gain_that_is_gone_is_reverted_and_the_second_revert_halts(self):
        done = self.race("src/settings.py", "FACTOR *= 2", "--campaigns=5")
        self.assertEqual((done.returncode, self.outcomes), (1, ["reverted", "reverted"]), done)
        self.assertIn("2 winners were reverted", done.stderr)
        self.assertEqual(self.subjects(self.clone).count('Revert "halve the cost"'), 2)
        self.assertEqual((self.clone / "src/work.py").read_text(), PROJECT["src/work.py"])
        again = self.race("src/settings.py", "FACTOR *= 2")
        self.assertEqual((again.returncode, len(self.journal)), (1, 2))

    def test_an_inconclusive_recheck_reverts_nothing(self):
        # By turns far better and worse than the baseline, so that no verdict can come.
        counter = self.root / "counter" / "runs"
        wobble = f"f = open({str(counter)!r}, 'a'); FACTOR = 0.2 + f.tell() % 2 * 2; f.write('.')"
        done = self.race(
            "src/settings.py",
            f"{wobble}; f.close()",
            sandbox={"writable": [str(counter.parent)]},
            benchmark={"noise": "any", "max_repeats": 10},
        )
        self.assertIn("recheck\n    inconclusive", done.stdout)
        self.assertEqual((done.returncode, self.outcomes), (0, ["kept"]), done)
        self.assertEqual(self.subjects(self.clone), ["halve the cost", "Move on", "Start"])

    def test_a_merged_tree_that_fails_its_gates_halts_with_no_revert(self):
        done = self.race("src/settings.py", "BROKEN = True", "--campaigns=5")
        self.assertEqual((done.returncode, self.outcomes), (1, ["halted"]), done)
        self.assertIn("gate_failed", done.stderr)
        self.assertEqual(self.subjects(self.clone)[0], "halve the cost")

    def test_a_winner_that_no_longer_applies_leaves_the_branch_clean(self):
        done = self.race("src/work.py", "COST += 1")
        self.assertEqual((done.returncode, self.outcomes), (0, ["conflict"]), done)
        self.assertEqual(self.git(self.clone, "status", "--porcelain"), "")

    def test_the_log_gives_the_most_widespread_failure_and_three_tries_at_the_next(self):
        self.use_the_examples_project()
        with open(self.example / "failures.jsonl", "a") as log:
            log.write('{"failure": "half a li')
        self.from_the_log(2)
        done = self.from_the_log(10)  # the count of tries outlives the process
        self.assertEqual(done.returncode, 0, done)
        self.assertIn("no recurring failure is left", done.stdout)
        self.assertIn("line 9", done.stderr)
        # The dot is the more frequent, but only one source met it; the space came only once.
        tasks = [entry["task"] for entry in self.journal]
        self.assertEqual(tasks, ["KeyError('d')", *3 * ["KeyError('.')"]])
        self.assertEqual(self.outcomes, ["kept", *3 * ["no_winner"]])
        self.assertEqual(self.codes(0), ["gate_failed", "gain_proven"])
        self.assertIn("the logged failure", self.journal[0]["rounds"][0]["reply"]["reason"])
        self.assertEqual(self.subjects(self.clone), ["scripted: add days", "Start"])

    def change_contract(self, **changes):
        contract = json.loads((self.example / "contract.json").read_text())
        write(self.example, {"contract.json": json.dumps(contract | changes)})

    def test_a_broken_gate_halts_with_or_without_a_log(self):
        self.use_the_examples_project()
        self.change_contract(gates={"broken": ["false"]})
        for done in (self.coordinate("--campaigns=2"), self.from_the_log(2)):
            self.assertEqual(done.returncode, 1, done)
            self.assertIn("control_failed", done.stderr)
        self.assertEqual(self.outcomes, ["halted", "halted"])

    def test_gates_as_an_object_and_a_shared_path_that_git_ignores(self):
        shutil.copytree(self.example / "project", self.upstream)
        write(self.upstream, {".gitignore": "deps/\n", "deps/env/check.sh": "true\n"})
        self.commit_upstream()
        gates = {
            "answers": ["{python}", "-m", "checks.answers"],
            "env": ["sh", "deps/env/check.sh"],
        }
        self.change_contract(gates=gates, shared_paths=["deps/env"])
        done = self.from_the_log(1)
        self.assertEqual((done.returncode, self.outcomes), (0, ["kept"]), done)

    def test_a_missing_or_broken_contract_is_bad_usage(self):
        self.use_the_examples_project()
        write(self.work, {"journal.jsonl": ""})
        for content in (None, "{", "3", "{}"):
            write(self.example, {"contract.json": content})
            done = self.coordinate()
            self.assertEqual(done.returncode, 2, done)
            self.assertIn("lacks" if content == "{}" else "cannot be read", done.stderr)

    def test_a_failure_that_the_baseline_does_not_have_gets_no_fix(self):
        self.use_the_examples_project()
        event = json.dumps({"failure": "KeyError('d')", "source": "web-1", "input": "5s"})
        write(self.example, {"failures.jsonl": f"{event}\n{event}\n"})
        self.from_the_log(1)
        self.assertEqual((self.outcomes, self.codes(0)), (["no_winner"], ["control_failed"]))
        self.assertIn("fails_on_baseline", self.journal[0]["rounds"][0]["reply"]["reason"])
        self.assertEqual(self.subjects(self.clone), ["Start"])
