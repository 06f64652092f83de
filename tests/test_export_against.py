import os
import random
import shutil
import subprocess

from tests.evidence import BEST, FIXTURE, LOST, PROTECTED, WON, contents
from tests.outside import needs
from tests.support import POSIX, CampaignTest, work, write
from tests.test_export import tree

NAMES = ("a", "a/b", "a/b/c", "d.txt", "naïve name", "e/f")
CONTENTS = (
    b"",
    b"x",
    b"x\n",
    b"x\r\ny\r\n",
    b"x\r\ny",
    b"\0\xff",
    bytes(range(256)) * 3,
    b"-- a\n",
)


def spaced(**lines):
    """A file of settings, each too far from the next for their hunks to touch."""
    values = {"COST": 100, "ANSWER": 42, "SPARE": 0} | lines
    return {"src/work.py": ("#\n" * 8).join(f"{k} = {v}\n" for k, v in values.items())}


@needs("git")
class AgainstTest(CampaignTest):
    def export(self, *flags, **options):
        self.patch = self.root / "patch"
        self.patch.unlink(missing_ok=True)
        return self.cli("export", "--state", self.state, "--patch", self.patch, *flags, **options)

    def git(self, folder, *words):
        config = "-c core.autocrlf=false -c user.name=test -c user.email=t@example.invalid".split()
        env = self.env | {"GIT_CEILING_DIRECTORIES": str(self.root)}
        done = subprocess.run(["git", *config, *words], cwd=folder, env=env, capture_output=True)
        self.assertEqual(done.returncode, 0, done.stderr)

    def apply(self, folder, *flags):
        self.git(folder, "apply", "--allow-empty", *flags, self.patch)


class Undoing(AgainstTest):
    def test_a_loser_goes_back_to_the_baseline_and_later_to_the_incumbent(self):
        self.init()
        self.expect(self.evaluate(loser := self.candidate(work(120) | {"src/x": "x"})), "no_gain")
        reply = self.expect(self.export("--against", ".", cwd=loser), "ok", "deletes src/x")
        self.assertEqual((reply["round"], reply["files"]), (0, 2))
        self.apply(loser)
        self.assertEqual(tree(loser), tree(self.baseline))

        self.expect(self.evaluate(winner := self.candidate(work(50))), "gain_proven")
        self.expect(self.evaluate(loser := self.candidate(work(60))), "no_gain")
        self.assertNotIn("reason", self.expect(self.export("--against", 3), "ok"))
        self.apply(loser)
        self.assertEqual(tree(loser), tree(winner))
        reply = self.expect(self.export("--against", loser), "ok", "is empty")
        self.assertEqual((reply["files"], self.patch.read_bytes()), (0, b""))

    def test_a_loser_that_was_refused_for_its_scope_is_undone_from_its_checkout(self):
        self.init()
        loser = self.candidate(work(50) | {"README": "mine", "new": "x", "checks/gate.py": None})
        self.expect(self.evaluate(loser), "protected_changed")
        self.expect(self.export("--against", 1), "io", "README and 1 more", "the checkout")
        self.assertFalse(self.patch.exists())
        self.assertEqual(
            self.expect(self.export("--round", 1, "--against", loser), "ok")["files"], 0
        )
        self.expect(self.export("--against", loser), "ok", "README, checks/gate.py, outside")
        self.apply(loser)
        self.assertEqual(tree(loser), tree(self.baseline))
        self.expect(self.export("--round", 1, "--against", loser), "ok", "left out: README")

    def test_the_users_own_files_are_named_first_among_those_that_it_deletes(self):
        self.init()
        loser = self.candidate(dict.fromkeys(("src/x", "todo.txt", "wip/a", "wip/b"), "x"))
        self.expect(self.export("--against", loser), "ok", "deletes todo.txt, wip/a, wip/b, src/x")

    def test_private_files_neither_reach_the_patch_nor_are_touched(self):
        names = ("hidden/answers", ".env", "out.log", "checks/data.log")
        added = ("hidden/more", "src/id_rsa", "src/new.log", "checks/new.log", "checks/.env")
        self.env["TOKEN"] = "PRIVATE-0123456789"
        for run_in in ("copy", "checkout"):
            self.state = self.root / run_in
            files = {".gitignore": "*.log\n"} | dict.fromkeys(names, "PRIVATE")
            holdout = {"paths": ["hidden"]} if run_in == "copy" else None
            self.init(files, holdout=holdout, run_in=run_in, env={"pass": ["TOKEN"]})
            private = {n: "PRIVATE too" for n in names + added if holdout or "hidden" not in n}
            loser = self.candidate(work(120) | private)
            self.assertEqual(self.expect(self.export("--against", loser), "ok")["files"], 1)
            self.assertNotIn(b"PRIVATE", self.patch.read_bytes())
        write(loser, work(extra=f"# {self.env['TOKEN']}"))
        self.expect(self.export("--against", loser), "policy", "src/work.py", "env.pass")
        self.assertFalse(self.patch.exists())

    def test_slips(self):
        self.init()
        self.expect(self.export("--against", 1), "no_such_round")
        self.expect(self.export("--against", 0, "--round", 1), "no_such_round")
        for place in (self.root, self.root / "missing", self.baseline / "README", "-1"):
            self.expect(self.export("--against", place), "io", "nothing of the project")
        reply = self.ask("export", "--against", 0, "--tree", self.root / "tree")
        self.assertEqual((reply["code"], reply.exit_code), ("usage", 2))
        self.candidate(work(120)).rename(self.root / "0")
        self.assertEqual(
            self.expect(self.export("--against", 0, cwd=self.root), "ok", "./0")["files"], 0
        )
        self.assertEqual(self.export("--against", "./0", cwd=self.root)["files"], 1)
        self.state = self.state.rename(self.root / "0/state")
        self.expect(self.export("--against", self.root / "0"), "bad_state")


class Reviving(AgainstTest):
    def test_a_near_miss_comes_back_with_or_without_the_later_win(self):
        self.init(spaced(), benchmark={"min_step_gain": 0.05})
        today = self.candidate({})
        self.git(today, "init")
        rounds = [
            (spaced(COST=80), "gain_proven"),
            (spaced(COST=80, SPARE="0; COST -= 3"), "no_gain"),
            (spaced(COST=40), "gain_proven"),
        ]
        for files, code in rounds:
            write(today, files)
            self.expect(self.evaluate(today), code)
            if code == "gain_proven":
                self.git(today, "add", ".")
                self.git(today, "commit", "-m", "Win")

        for start in (today, 3):
            reply = self.export("--round", 2, "--against", start)
            self.expect(reply, "ok", "undoes accepted work, of round 3;", "its control was 1")
        self.apply(today)
        self.assertEqual((today / "src/work.py").read_text(), rounds[1][0]["src/work.py"])
        self.apply(today, "--reverse")

        control = self.ask("status", "--round", 2)["control"]
        self.assertNotIn("reason", self.export("--round", 2, "--against", control))
        self.apply(today)
        reply = self.expect(self.evaluate(today), "gain_proven")
        self.assertEqual(reply["medians"], {"control": 40, "candidate": 37})

        self.git(today, "checkout", ".")
        write(today, {"src/work.py": spaced(COST=40)["src/work.py"].replace("#\n#\nS", "#!\n#\nS")})
        self.git(today, "commit", "-am", "Change a line nearby")
        self.assertRaises(AssertionError, self.apply, today)
        self.apply(today, "--3way")
        self.assertRegex((today / "src/work.py").read_text(), "(?s)COST = 40.*#!.*COST -= 3")

    def test_a_round_that_was_not_built_on_its_control_is_said_to_undo_it(self):
        self.init()
        self.expect(self.evaluate(work(50)), "gain_proven")
        self.expect(self.evaluate({"src/other": "x"}), "no_gain")
        self.expect(self.export("--round", 2, "--against", 1), "ok", "undoes", "of round 1")
        self.assertNotIn("reason", self.export("--round", 2, "--against", self.baseline))

    def test_a_win_of_an_earlier_generation_is_accepted_work_too(self):
        self.init()
        self.expect(self.evaluate(work(99)), "no_gain")
        self.expect(self.evaluate(winner := self.candidate(work(50))), "gain_proven")
        parent, self.state = self.state, self.root / "child"
        self.expect(self.ask("init", "--parent", parent), "ready")
        shutil.rmtree(parent)
        self.assertEqual(self.export("--against", winner)["files"], 0)
        self.expect(self.export("--round", 1, "--against", winner), "ok", "work, of round 2")
        self.apply(winner)
        self.assertEqual(tree(winner), tree(self.candidate(work(99))))


class AnyTwoTrees(AgainstTest):
    seeds = range(1)

    def scatter(self, root, chance):
        """Files, programs and links, under names that are now a file and now a folder."""
        shutil.rmtree(root / "src/any", ignore_errors=True)
        taken = []
        for name in chance.sample(NAMES, 4):
            if any(f"{a}/".startswith(f"{b}/") for t in taken for a, b in ((name, t), (t, name))):
                continue
            taken.append(name)
            write(root / "src/any", {name: chance.choice(CONTENTS)})
            path, kind = root / "src/any" / name, chance.choice("ffxl")
            if POSIX and kind == "x":
                path.chmod(0o755)
            elif POSIX and kind == "l":
                path.unlink()
                os.symlink(chance.choice(("../nowhere", "elsewhere")), path)
        return root

    def test_the_patch_turns_one_into_the_other(self):
        for seed in self.seeds:
            chance, self.state = random.Random(seed), self.root / f"state-{seed}"
            trees = [self.scatter(self.baseline, chance)]
            self.init()
            for _ in range(2):  # the gate ends each round early
                trees.append(self.scatter(self.candidate(work(answer=len(trees))), chance))
                self.expect(self.evaluate(trees[-1]), "gate_failed")
            unseen = self.scatter(self.candidate({"README": "changed"}), chance)
            for number, wanted in enumerate(trees):
                for against, start in [*enumerate(trees), (unseen, unseen)]:
                    if start != wanted:
                        copy = shutil.copytree(start, self.root / "copy", symlinks=True)
                        self.expect(self.export("--round", number, "--against", against), "ok")
                        self.apply(copy)
                        self.assertEqual(tree(copy), tree(wanted), (seed, number, against))
                        shutil.rmtree(copy)


class Format1(AgainstTest):
    def test_from_a_round_and_from_a_checkout(self):
        self.state, best = FIXTURE / "state", self.root / "best"
        self.expect(self.ask("export", "--tree", best), "ok")
        for number in (LOST, PROTECTED):  # this format kept even what it refused
            start = self.root / f"round-{number}"
            self.expect(self.ask("export", "--round", number, "--tree", start), "ok")
            self.expect(self.export("--against", start), "ok")
            from_the_checkout = self.patch.read_bytes()
            self.assertEqual(self.expect(self.export("--against", number), "ok")["round"], BEST)
            self.assertEqual(self.patch.read_bytes(), from_the_checkout)
            self.apply(start)
            self.assertEqual(contents(start), contents(best))
        self.expect(self.export("--round", WON, "--against", best), "ok", f"of round {BEST}")
