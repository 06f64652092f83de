import shutil
import subprocess
import sys

from improvement.base import identity
from tests import ROOT
from tests.installed import build_single_file
from tests.support import RUNNER, CampaignTest, work, write


class SingleFileTest(CampaignTest):
    def setUp(self):
        super().setUp()
        (self.root / "vendor").mkdir()
        self.file = build_single_file(self.root / "vendor" / "improvement_runner.py")

    def python(self, *arguments):
        command = [sys.executable, "-S", *arguments]
        return subprocess.run(command, cwd=self.file.parent, capture_output=True, text=True)

    def edit(self, old, new):
        content = self.file.read_bytes()
        self.assertIn(old, content)
        self.file.write_bytes(content.replace(old, new))

    def copy_of_the_sources(self, line_end):
        names = [*identity.sources(), "build_single_file.py"]
        texts = {name: (ROOT / "scripts" / name).read_text("utf-8") for name in names}
        write(self.root / "copy", {n: text.replace("\n", line_end) for n, text in texts.items()})
        return self.root / "copy" / "build_single_file.py"

    def test_another_checkout_gives_the_same_bytes_and_every_source_can_be_read_in_them(self):
        self.python(self.copy_of_the_sources("\r\n"), "again.py")
        content = self.file.read_bytes()
        self.assertEqual((self.file.parent / "again.py").read_bytes(), content)
        for text in identity.sources().values():
            self.assertIn(text, content)

    def test_the_builder_refuses_what_would_do_harm(self):
        builder = self.copy_of_the_sources("\n")
        entry = builder.with_name("improvement_runner.py")
        self.assertIn("one of the runner's sources", self.python(builder, entry).stderr)
        self.assertIn("a folder that exists", self.python(builder, "absent/out.py").stderr)
        write(builder.parent, {"improvement/odd.py": "'''Ends the string early.'''\n"})
        self.assertIn("improvement/odd.py must", self.python(builder, "out.py").stderr)
        self.assertFalse((self.file.parent / "out.py").exists())

    def test_it_continues_a_checkouts_campaign_whatever_its_neighbours_and_line_ends(self):
        self.init()
        trap = "raise SystemExit('a neighbour was imported')"
        write(self.file.parent, {"json.py": trap, "improvement/__init__.py": trap})
        self.edit(b"\n", b"\r\n")
        self.runner = (self.file,)
        self.expect(self.evaluate(work(50)), "gain_proven")
        self.runner = (RUNNER,)
        self.expect(self.ask("verify"), "ok")

    def test_an_edit_to_the_entry_point_both_runs_and_is_drift(self):
        self.init()
        self.edit(b"spend one round on a candidate", b"an edited purpose")
        self.assertIn("an edited purpose", self.python(self.file, "--help").stdout)
        self.runner = (self.file,)
        self.expect(self.evaluate(work(50)), "runner_drift")

    def test_a_traceback_shows_the_line_even_below_an_added_header(self):
        self.file.write_bytes(b"# vendored\n\n" + self.file.read_bytes())
        script = "import improvement_runner, improvement.base.identity as i; i.check({})"
        self.assertIn("if found != frozen[key]:", self.python("-c", script).stderr)

    def test_a_command_loads_only_its_own_modules(self):
        alone = shutil.move(self.file, self.root / "renamed.py")
        imports = self.python("-I", "-X", "importtime", alone, "status", "--state", "none").stderr
        self.assertIn("improvement.state.campaign", imports)
        self.assertNotIn("improvement.round", imports)
