"""The README's commands work, and the manual's links lead somewhere."""

import json
import re
import shlex
import shutil
import subprocess
import sys
import unittest

from improvement.contract.load import load_contract
from improvement_runner import COMMANDS
from tests import ROOT
from tests.installed import NEW_PROJECT, make_exact, put_on_path
from tests.manual import shell_blocks
from tests.support import CampaignTest, check_reply, posix_only, work, write
from tests.test_skill import codes_in_the_source

PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("examples/**/*.md")]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


class Pages(unittest.TestCase):
    def test_every_link_leads_to_a_file_and_a_heading(self):
        for page in PAGES:
            for path, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")):
                with self.subTest(page=page.name, path=path, anchor=anchor):
                    target = page.parent / path if path else page
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertIn(anchor, anchors(target))

    def test_the_readme_opens_with_the_command_that_the_manual_explains(self):
        opening = re.search(r"```\w+\n\$ (.*\n)", (ROOT / "README.md").read_text("utf-8"))[1]
        self.assertEqual(opening, shell_blocks("docs/compare.md")[0])

    def test_the_defences_fit_the_example_contract(self):
        page = (ROOT / "docs/contract.md").read_text("utf-8")
        example, defences = map(json.loads, re.findall(r"```json\n(.*?)```", page, re.DOTALL))
        self.assertTrue(load_contract(json.dumps(example | defences).encode()))

    def test_the_reference_has_every_command_with_its_flags(self):
        rows = re.findall(
            r"^\| `(\w+) (.*?)` \|", (ROOT / "docs/commands.md").read_text("utf-8"), re.M
        )
        for command, (_, flags, _) in COMMANDS.items():
            usage = " ".join(row for name, row in rows if name == command)
            self.assertEqual(
                set(re.findall(r"--([\w-]+)", usage)), set(re.findall(r"[a-z-]+", flags))
            )

    def test_the_reference_has_every_code(self):
        table = (ROOT / "docs/commands.md").read_text("utf-8").partition("## Codes")[2]
        self.assertLessEqual(codes_in_the_source(), set(re.findall(r"`(\w+)`", table)))


@posix_only
class Readme(CampaignTest):
    def shell(self, script, folder):
        options = {"cwd": folder, "env": self.env, "capture_output": True, "text": True}
        done = subprocess.run(["sh", "-ec", script], **options)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return json.loads(done.stdout.splitlines()[-1])

    def test_the_first_screen(self):
        *demo, test = shell_blocks("README.md")[0].splitlines()
        self.assertIn(test, (ROOT / ".ci/run").read_text())
        for folder in ("scripts", "examples"):
            shutil.copytree(ROOT / folder, self.root / folder)
        python = f'python3() {{ {shlex.quote(sys.executable)} "$@"; }}'
        self.assertEqual(self.shell("\n".join([python, *demo]), self.root)["incumbent"]["round"], 1)
        reply = re.search(r"```json\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)
        check_reply(json.loads(reply[1]))

    def test_on_your_own_project(self):
        draft, *rest = shell_blocks("README.md")[1].splitlines()
        freeze, loop = re.split(r"\n#.*\n", "\n".join(rest))
        put_on_path(self)
        write(self.baseline, NEW_PROJECT)
        self.shell(draft.replace("python3 bench.py", "{python} checks/bench.py"), self.baseline)
        make_exact(self.root / "contract.json")
        self.shell(freeze, self.baseline)
        write(self.baseline, work(50))
        self.shell(loop, self.baseline)
        self.assertIn("+COST = 50", (self.root / "winner.patch").read_text())
        self.assertIn("what this tries", (self.root / "report.html").read_text("utf-8"))
