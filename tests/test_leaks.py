"""Made-up secrets, planted wherever a working person has them, reach nothing that is sent on."""

import json
import random
import shutil
import string
import subprocess

from tests.evidence import contents, sha256
from tests.outside import needs
from tests.support import CONTRACT, PROJECT, RUNNER, CampaignTest, posix_only, python, work, write

CREDENTIALS = """
    .env prod.env .netrc .npmrc .pypirc .git-credentials .aws/credentials .ssh/id_ed25519 .pgpass
    terraform.tfstate .docker/config.json .kube/config tls.key credentials.json
""".split()
# Each is an expression in `value`.
SPELLINGS = [
    *("value", "value.strip()", "repr(value)", "repr(value.encode())", "json.dumps(value)"),
    *("repr(json.dumps(value))", "shlex.quote(value)", "quote(value)", "quote_plus(value)"),
    "' | '.join(value.splitlines())",
]
PRELUDE = "import json, os, shlex, sys\nfrom urllib.parse import quote, quote_plus\n"
NEEDS_THEM = "for name in NEEDED: assert open(name).read()"

WRITES_IN_A_SAMPLE = "import sys\nif sys.argv[1:]: open('checks/new.bin', 'w')\n"
# Root may write anywhere, so the refusal is staged: for all but the temporary folder.
READ_ONLY = """
import errno, os, runpy, sys
def deny(event, args):
    writes = event == "os.mkdir" or event == "open" and args[2] & os.O_CREAT
    if writes and not str(args[0]).startswith(os.environ["TMPDIR"]):
        raise OSError(errno.EROFS, "Read-only file system")
sys.addaudithook(deny)
sys.argv.pop(0)
sys.path[0] = os.path.dirname(sys.argv[0])
runpy.run_path(sys.argv[0], run_name="__main__")
"""


class GitTest(CampaignTest):
    def setUp(self):
        super().setUp()
        self.home = self.root / "home"
        self.env = {k: v for k, v in self.env.items() if not k.startswith("GIT_")}
        self.env |= {"XDG_CONFIG_HOME": str(self.home), "GIT_CONFIG_NOSYSTEM": "1"}
        self.env["GIT_CONFIG_GLOBAL"] = str(self.home / "settings")

    def git(self, folder, *words):
        who = ("-c", "user.name=A", "-c", "user.email=a@example.invalid")
        argv = ["git", "-C", folder, *who, *words]
        return subprocess.run(argv, env=self.env, check=True, capture_output=True).stdout


@needs("git")
class Planted(GitTest):
    seeds = (1,)

    def finish(self, process):
        reply = super().finish(process)
        self.replies.append(json.dumps(reply))
        return reply

    def secret(self, place):
        """Short enough to be masked only as a part of its value."""
        self.secrets[word := "".join(self.rng.choices(string.ascii_letters, k=12))] = place
        return word

    def anywhere(self, name):
        return self.rng.choice(("", "src/", "src/deep/", "checks/", "docs/")) + name

    def plant_in_the_baseline(self):
        repository = self.baseline.parent
        write(repository, {".gitignore": f"# {self.secret('a comment')}\nabove.*\n"})
        self.git(repository, "init")
        write(repository, {".git/info/exclude": "excluded.*\n"})
        write(self.home, {"git/ignore": f"# {self.secret('a comment')}\nglobal.*\n"})
        ignored = ["above.txt", "excluded.txt", "global.txt", "own.txt", "private/notes"]
        needed = [f"checks/fixtures/{name}" for name in ignored]
        needed += ["node_modules/a/index.js", "named/.netrc", "tracked/.npmrc"]
        names = [*needed, *map(self.anywhere, ignored + CREDENTIALS), "hidden/own.txt"]
        files = {name: self.secret(name) for name in names}
        files[".gitignore"] = "own.*\nprivate/\nnode_modules/\n"
        files["checks/gate.py"] = f"{PROJECT['checks/gate.py']}NEEDED = {needed}\n{NEEDS_THEM}"
        write(self.baseline, PROJECT | files | {"hidden/answers": "HELD-OUT"})
        self.git(self.baseline, "add", "tracked")
        self.init(
            files,
            source_paths=[".", "node_modules", "named/.netrc"],
            holdout={"paths": ["hidden"]},
            env={"pass": ["TOKEN", "KEY", "NAME"]},
            gates=[CONTRACT["gates"][0] | {"same_output": True}],
            review={"argv": python("-c", "import os; print(ascii(dict(os.environ)))")},
        )

    def pass_values(self):
        def line(name):
            return self.secret(name) + self.rng.choice("/+ '\"\\%&$") + self.secret(name) + "="

        self.env["TOKEN"] = self.rng.choice(("", " ")) + line("TOKEN") + "\n"
        self.env["KEY"] = f"-----BEGIN KEY-----\n{line('KEY')}\n{line('KEY')}\n-----END KEY-----"
        self.env["NAME"] = f"{self.secret('NAME')}-{self.secret('NAME')}"

    def printing(self, stream, when="True"):
        spelt = ", ".join(self.rng.sample(SPELLINGS, len(SPELLINGS)))
        loop = f"for value in [os.environ['TOKEN'], os.environ['KEY']] * ({when}):"
        return f"{PRELUDE}{loop} print({spelt}, file=sys.{stream})\n"

    def play(self):
        sampled, named = "'bench' in sys.argv[0]", "'src/' + os.environ['NAME']"
        tries = {
            "gate_failed": work(50, 0, self.printing("stdout") + self.printing("stderr")),
            "output_differs": work(50, extra=self.printing("stdout")),
            "mutated": work(50, extra=f"{PRELUDE}if {sampled}: open({named}, 'w')"),
            "out_of_scope": {name: self.secret("refused") for name in ("my_token.txt", "README")},
            "protected_changed": {"checks/bench.py": self.secret("refused")},
            "policy": {f"src/{self.env['NAME']}": "", "src/k": json.dumps(self.env["KEY"])},
            "gain_proven": work(50, extra=self.printing("stdout", sampled))
            | {self.anywhere(n): self.secret("new") for n in ("own.new", "global.new", "a.env")},
        }
        for code, changes in tries.items():
            candidate = self.candidate(changes)
            if code != "gain_proven":
                self.expect(self.ask("screen", "--candidate", candidate), code)
            flags = ("--note", repr(self.env["TOKEN"]), "--author", self.env["NAME"])
            self.expect(self.evaluate(candidate, *flags), code)

    def send_on(self, out):
        self.expect(self.ask("recheck"), "holds")
        self.ask("status")
        for number in range(self.expect(self.ask("verify"), "ok")["rounds"] + 1):
            for flag in ("--tree", "--patch"):
                target = out / f"{number}{flag}"
                self.expect(self.ask("export", "--round", number, flag, target), "ok")
            self.ask("status", "--round", number)
        for name in ("report.md", "report.html"):
            self.expect(self.ask("report", "--out", out / name), "ok")

    def test_none_is_in_the_state_a_reply_a_report_or_an_export(self):
        for seed in self.seeds:
            self.rng, self.secrets, self.replies = random.Random(seed), {}, []
            self.baseline, self.state = self.root / f"{seed}/project", self.root / f"state-{seed}"
            self.pass_values()
            self.plant_in_the_baseline()
            self.play()
            self.send_on(out := self.root / f"out-{seed}")
            told = contents(out) | {"replies": "\n".join(self.replies).encode()}
            self.assertEqual([name for name, data in told.items() if b"HELD-OUT" in data], [])
            leaks = [
                (place, name)
                for name, data in (told | contents(self.state)).items()
                for word, place in self.secrets.items()
                if word.encode() in data or word in name
            ]
            self.assertEqual(leaks, [], f"seed {seed}")


class Unstored(CampaignTest):
    """What Git ignores, and the gate needs."""

    FILES = {  # noqa: RUF012
        ".gitignore": "*.bin\nnode_modules/\noutput/\n",
        "checks/data.bin": "FIXTURE",
        "node_modules/a/index.js": "MODULE",
        "checks/gate.py": PROJECT["checks/gate.py"]
        + "import glob\nassert glob.glob('checks/*.bin') == glob.glob('checks/data.bin')\n"
        + "assert open('checks/data.bin').read()[::-1] == 'ERUTXIF'\n"
        + "assert open('node_modules/a/index.js').read()[::-1] == 'ELUDOM'\n",
    }

    def begin(self, **contract):
        self.init(self.FILES, source_paths=[".", "node_modules"], **contract)

    def test_a_candidate_may_lack_them_and_may_have_more(self):
        self.begin()
        self.assertNotRegex(b"".join(contents(self.state).values()), rb"FIXTURE|MODULE")
        clone = self.candidate(work(80) | {"checks/data.bin": None})
        shutil.rmtree(clone / "node_modules")
        self.assertEqual(self.expect(self.evaluate(clone), "gain_proven")["changed"]["files"], 1)
        more = {"checks/new.bin": "", "checks/output/last-run": "", "node_modules/b.js": ""}
        self.expect(self.evaluate(work(60) | more), "gain_proven")
        write(self.baseline, more | work(40))
        self.expect(self.evaluate(self.baseline), "gain_proven")
        self.expect(self.ask("verify"), "ok")

    @posix_only
    def test_a_worktree_may_link_to_the_baselines(self):
        self.begin()
        worktree = self.candidate(work(50))
        shutil.rmtree(worktree / "node_modules")
        (worktree / "node_modules").symlink_to(self.baseline / "node_modules")
        self.expect(self.evaluate(worktree), "gain_proven")

    def test_a_sample_may_write_what_git_ignores_under_a_protected_path(self):
        self.begin()
        self.expect(self.evaluate(work(50, extra=WRITES_IN_A_SAMPLE)), "gain_proven")

    def test_a_change_to_one_is_named_and_costs_no_round(self):
        self.begin()
        edited = self.evaluate(work(50) | {"checks/data.bin": "EDITED"})
        self.assertNotIn("round", self.expect(edited, "protected_changed", "checks/data.bin"))
        blocked = self.candidate(work(50))
        shutil.rmtree(blocked / "node_modules")
        write(blocked, {"node_modules": ""})
        self.assertNotIn("round", self.expect(self.evaluate(blocked), "out_of_scope", "a folder"))
        self.expect(self.evaluate(work(50)), "gain_proven")
        for content, said in (
            ("FIXTURF", "changed"),
            ("FIXTURE+", "changed"),
            (None, "is missing"),
        ):
            write(self.baseline, work(30) | {"checks/data.bin": content})
            reply = self.evaluate(self.baseline)
            self.assertNotIn("round", self.expect(reply, "baseline_drift", "data.bin", said))
        write(self.baseline, {"checks/data.bin": "FIXTURE"})
        self.expect(self.evaluate(self.baseline), "gain_proven")

    def test_commands_that_run_in_a_checkout_must_find_the_same_ones(self):
        self.begin(run_in="checkout")
        for change in ({"checks/new.bin": ""}, {"checks/data.bin": None}):
            reply = self.expect(self.evaluate(work(50) | change), "protected_changed", *change)
            self.assertNotIn("round", reply)
        self.expect(self.evaluate(work(50, extra=WRITES_IN_A_SAMPLE)), "mutated", "new.bin")
        self.expect(self.evaluate(work(50)), "gain_proven")

    def test_an_auditor_does_without_them_or_is_told_where_to_get_them(self):
        self.begin()
        self.expect(self.evaluate(winner := self.candidate(work(50))), "gain_proven")
        shutil.rmtree(self.baseline)
        self.expect(self.ask("verify"), "ok")
        self.expect(self.ask("report", "--out", self.root / "report.md"), "ok")
        self.expect(self.ask("export", "--tree", self.root / "best"), "ok", "data.bin and 1 more")
        self.assertEqual(set(contents(self.root / "best")), {*PROJECT, ".gitignore"})
        self.expect(self.ask("recheck"), "baseline_drift", "checks/data.bin", "--tree")
        self.expect(self.ask("recheck", "--tree", winner), "holds")

    def test_a_credential_file_cannot_be_what_is_tuned(self):
        reply = self.try_init({"prod.env": ""}, allowed_changes=["src", "prod.env"])
        self.expect(reply, "bad_contract", "prod.env", "credential")


class Refused(CampaignTest):
    def test_only_the_name_and_the_hash_are_kept_and_export_says_so(self):
        self.init()
        changes = work(50) | {"README": "REFUSED", "token": "REFUSED too"}
        self.expect(self.evaluate(changes), "out_of_scope", "README", "token")
        self.assertNotIn(b"REFUSED", b"".join(contents(self.state).values()))
        patch = (self.state / "rounds/001/change.patch").read_text()
        self.assertIn(f"new sha256 {sha256(b'REFUSED')}, 7 bytes", patch)
        self.assertIn("+COST = 50", patch)
        self.expect(self.ask("verify"), "ok")
        self.expect(self.ask("report", "--out", self.root / "report.md"), "ok")
        self.assertIn("not kept", (self.root / "report.md").read_text("utf-8"))
        for flag in ("tree", "patch"):
            reply = self.ask("export", "--round", 1, f"--{flag}", self.root / flag)
            self.expect(reply, "ok", "README and 1 more", "refused for its scope")
        self.assertEqual(set(contents(self.root / "tree")), set(PROJECT) - {"README"})
        self.assertEqual((self.root / "patch").read_text().count("diff --git"), 1)


class Holdout(CampaignTest):
    def test_it_is_exported_only_when_asked_for(self):
        self.init({"hidden/answers": "HELD-OUT"}, holdout={"paths": ["hidden"]})
        self.expect(self.ask("export", "--round", 0, "--tree", best := self.root / "best"), "ok")
        self.assertFalse((best / "hidden").exists())
        write(best, work(50))
        self.expect(self.evaluate(best), "gain_proven")
        self.expect(self.ask("export", "--tree", self.root / "again"), "ok", "--with-holdout")
        reply = self.ask("export", "--tree", self.root / "whole", "--with-holdout")
        self.assertNotIn("reason", self.expect(reply, "ok"))
        self.assertEqual((self.root / "whole/hidden/answers").read_text(), "HELD-OUT")


class StateDirectory(GitTest):
    @needs("git")
    def test_it_survives_a_trip_through_git_before_and_after_a_round(self):
        write(self.root, {"sent/.gitignore": "*.log\n*.tar\n*.patch\nobjects/\n"})
        write(self.root, {"sent/.gitattributes": "* text=auto eol=crlf ident\n"})
        self.git(self.root / "sent", "init")
        self.state = self.root / "sent/state"
        self.init()
        self.assertIn("improvement-runner verify", (self.state / "README.md").read_text())
        for cost in (80, 50):
            self.git(self.state.parent, "add", ".")
            self.git(self.state.parent, "commit", "-m", "Evidence")
            copy = self.root / f"copy-{cost}"
            self.git(self.root, "-c", "core.autocrlf=true", "clone", self.state.parent, copy)
            self.state = copy / "state"
            self.assertFalse((self.state / "lock").exists())
            self.expect(self.ask("verify"), "ok")
            self.expect(self.ask("report", "--out", self.root / f"{cost}.md"), "ok")
            self.expect(self.evaluate(work(cost, extra="# $Id$\r\n")), "gain_proven")

    def test_a_place_that_cannot_be_written_gets_a_better_one(self):
        self.init()
        self.runner = ("-c", READ_ONLY, RUNNER)
        better = f"--state {self.root / 'tmp'}"
        self.assertIn(better, self.expect(self.evaluate(work(50)), "io", "Read-only")["reason"])
        self.state = self.root / "other"
        self.assertIn(better, self.expect(self.try_init(), "io", "Git ignores")["reason"])
