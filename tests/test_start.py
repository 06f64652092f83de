"""What happens before any command does."""

import subprocess
import sys

from improvement.base import identity
from tests.support import RUNNER, CampaignTest


class Start(CampaignTest):
    def test_version(self):
        reply = self.expect(self.cli("--version"), "ok")
        self.assertEqual(reply["fingerprint"], identity.describe()["fingerprint"])
        self.assertRegex(reply["version"], r"^\d+\.\d+\.\d+$")

    def run_after(self, scene):
        script = f"import runpy, sys\n{scene}\n"
        script += f"sys.path[0] = __import__('os').path.dirname({RUNNER!r})\n"
        script += f"runpy.run_path({RUNNER!r}, run_name='__main__')"
        argv = [sys.executable, "-c", script, "status", "--state", self.state]
        done = subprocess.run(argv, capture_output=True, text=True)
        self.assertNotIn("Traceback", done.stderr)
        return done

    def test_a_python_that_is_too_old_is_named(self):
        done = self.run_after("sys.version_info = (3, 9, 6)")
        self.assertEqual(done.returncode, 1)
        self.assertIn("3.11", done.stdout + done.stderr)

    def test_ctrl_c_while_the_runner_loads(self):
        scene = (
            "def interrupt(event, arguments):\n"
            "    if event == 'import' and arguments[0] == 'improvement.base.disk':\n"
            "        raise KeyboardInterrupt\n"
            "sys.addaudithook(interrupt)"
        )
        self.assertEqual(self.run_after(scene).returncode, 130)
