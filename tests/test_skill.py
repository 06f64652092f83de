import ast
import json
import re
import subprocess

from improvement.base import errors as codes
from improvement.base import identity
from improvement.commands import recheck
from tests import ROOT
from tests.installed import NEW_PROJECT, make_exact, put_on_path
from tests.manual import shell_blocks
from tests.outside import needs
from tests.support import CampaignTest, posix_only, work, write

GUIDE = (ROOT / "docs" / "SKILL.md").read_text("utf-8")


def codes_in_the_source():
    """The texts given to `Stop` as its code, directly or through a variable of that name."""
    found = {code for group in codes.CODES.values() for code in group}
    for text in identity.sources().values():
        for node in ast.walk(ast.parse(text)):
            match node:
                case ast.Call(ast.Name("Stop"), [code, *_]) | ast.Assign([ast.Name("code")], code):
                    choices = [code.body, code.orelse] if isinstance(code, ast.IfExp) else [code]
                    found |= {c.value for c in choices if isinstance(c, ast.Constant) and c.value}
    return found


class SkillTest(CampaignTest):
    def test_the_table_has_each_code_once_and_no_other(self):
        cells = re.findall(r"^\| (?!`code`)(.*?) \|", GUIDE, re.MULTILINE)
        self.assertCountEqual(re.findall(r"`(\w+)`", " ".join(cells)), codes_in_the_source())
        for code in recheck._CODES.values():
            self.assertIn(f"`{code}`", GUIDE)

    def test_the_front_matter_names_the_skill(self):
        self.assertRegex(GUIDE, r"\A---\nname: improvement-runner\ndescription: [^:\n]+\n---\n")

    def shell(self, block):
        script = shell_blocks("docs/SKILL.md")[0] + block  # the first sets the folder
        done = subprocess.run(
            ["sh", "-ec", script], cwd=self.baseline, env=self.env, capture_output=True, text=True
        )
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return [json.loads(line) for line in done.stdout.splitlines()]

    @posix_only
    @needs("git")
    def test_its_commands_run_a_campaign(self):
        blocks = shell_blocks("docs/SKILL.md")
        _, draft, freeze, loop, way_back, apply, revive, resume, go_on, finish = blocks
        undo = way_back + apply
        put_on_path(self)
        write(self.baseline, NEW_PROJECT)
        self.shell(draft)
        folder, source = self.root / "tmp/campaign-baseline", self.baseline / "src/work.py"
        make_exact(folder / "contract.json")
        self.shell(freeze)

        write(self.baseline, work(50))
        self.assertEqual(self.shell(loop)[-1]["code"], "gain_proven")

        write(self.baseline, work(51))
        self.assertEqual(self.shell(f"{loop.rstrip()} || true")[-1]["code"], "no_gain")
        self.shell(undo)
        self.assertIn("COST = 50", source.read_text())
        self.shell(revive)
        self.assertIn("COST = 51", source.read_text())
        self.shell(undo)

        self.assertEqual(self.shell(go_on + resume)[1]["lineage"]["generation"], 2)
        status, detail = self.shell(resume)  # in a new shell
        self.assertLessEqual({"objective", "allowed_changes", "minimum", "campaign"}, set(status))
        self.assertEqual((status["incumbent"]["round"], status["campaign"]["rounds_left"]), (1, 10))
        self.assertEqual({status["recent"][0]["note"], detail["note"]}, {"what this tries"})

        self.assertEqual(self.shell(finish)[0]["code"], "holds")
        self.assertIn("+COST = 50", (folder / "winner.patch").read_text())
        self.assertIn("what this tries", (folder / "report.html").read_text("utf-8"))
        self.state = folder / "state"
        self.expect(self.ask("export", "--patch", folder / "winner.patch"), "exists")

        rebased = self.shell(go_on.replace("init", "init --baseline ."))[0]
        self.assertTrue(rebased["baseline_is_parents_best"])
        for number, name in enumerate(("state", "state-2", "state-3"), 1):  # nothing has moved
            lineage = json.loads((folder / name / "frozen.json").read_bytes())["lineage"]
            self.assertEqual(len(lineage), number - 1)
