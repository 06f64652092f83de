"""The machines that people have: GPUs, package managers, and an agent's own sandbox."""

import base64
import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

from tests import tiers
from tests.support import CampaignTest, linux_only, posix_only, python, work, write

TELLS = "import json, os; json.dump(dict(os.environ), open(os.environ['OUTSIDE'] + '/env', 'w'))"


class Variables(tiers.Process):
    def seen(self, cost):
        self.expect(self.evaluate(work(cost)), "gain_proven")
        return json.loads((self.outside / "env").read_text())

    def test_devices_are_read_afresh_and_thread_counts_are_frozen(self):
        self.env |= {"CUDA_VISIBLE_DEVICES": "0", "OMP_NUM_THREADS": "2"}
        self.init(gates={"g": python("-c", TELLS)})
        self.env |= {
            "CUDA_VISIBLE_DEVICES": "3",
            "ROCR_VISIBLE_DEVICES": "",
            "OMP_NUM_THREADS": "9",
        }
        seen = self.seen(50)
        names = "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "OMP_NUM_THREADS"
        self.assertEqual([seen[name] for name in names], ["3", "", "2"])
        del self.env["CUDA_VISIBLE_DEVICES"]
        self.assertNotIn("CUDA_VISIBLE_DEVICES", self.seen(20))

    def test_compilers_get_a_private_cache_and_downloads_stay_findable(self):
        write(self.root, {"cache/node/corepack/pnpm": ""})
        self.env["XDG_CACHE_HOME"] = str(self.root / "cache")
        self.init(gates={"g": python("-c", TELLS)})
        seen = self.seen(50)
        self.assertEqual(self.root / "cache/node/corepack", Path(seen["COREPACK_HOME"]))
        for name in ("XDG_CACHE_HOME", "TRITON_CACHE_DIR", "TORCH_EXTENSIONS_DIR"):
            self.assertTrue(seen[name].startswith(seen["TMPDIR"]), name)

    def test_uv_leaves_the_environment_alone_and_poetry_is_told_where_its_own_is(self):
        # As Poetry names them: the project, a hash of its path, and Python's version.
        digest = hashlib.sha256(os.fsencode(os.path.normcase(self.baseline))).digest()
        name = f"p-{base64.urlsafe_b64encode(digest).decode()[:8]}"
        folder = self.root / "cache/pypoetry/virtualenvs"
        write(
            folder, {f"{n}/pyvenv.cfg": "" for n in (f"{name}-py3.11", f"{name}-py3.12", "q-py3")}
        )
        write(folder, {"envs.toml": f'[{name}]\nminor = "3.11"\n'})
        self.env["XDG_CACHE_HOME"] = str(self.root / "cache")
        self.env.pop("VIRTUAL_ENV", None)
        self.init({"poetry.lock": ""}, gates={"g": python("-c", TELLS)})
        seen = self.seen(50)
        self.assertEqual(Path(seen["VIRTUAL_ENV"]), folder / f"{name}-py3.11")
        self.assertEqual(seen["UV_NO_SYNC"], "1")


@posix_only
class WithoutASandbox(tiers.Process):
    def test_the_home_folder_is_private_but_for_toolchains_data_and_what_is_writable(self):
        home = self.root / "home"
        shown = [".cargo/bin/c", ".m2/m", ".local/lib/p", "go/pkg/g", "Library/Java/j", ".ccache/c"]
        private = [".cache/answer", ".answer", "answer", "Library/Caches/answer", ".local/state/a"]
        write(home, dict.fromkeys(shown + private, ""))
        self.env["HOME"] = str(home)
        check = (
            "import os\nos.chdir(os.path.expanduser('~'))\n"
            f"assert all(map(os.path.exists, {shown}))\n"
            f"assert not any(map(os.path.exists, {private}))\n"
            "open('left', 'x'), open('.ccache/kept', 'w')"
        )
        review = {"argv": python("-c", "import os; open(os.path.expanduser('~/.answer'))")}
        self.init(work(extra=check), sandbox={"writable": ["~/.ccache"]}, review=review)
        self.expect(self.evaluate(work(50, extra=check)), "gain_proven")
        self.assertEqual([(home / p).exists() for p in ("left", ".ccache/kept")], [False, True])
        self.assertTrue(all((home / path).exists() for path in shown))

    def test_no_command_alters_the_users_virtual_environment(self):
        venv = self.baseline / ".venv"
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
        (packages,) = venv.glob("lib/*/site-packages")
        write(packages, {"installed.py": ""})
        script = f"#!{venv}/bin/python\nimport installed, runpy\nrunpy.run_path('checks/gate.py')"
        write(venv, {"bin/tool": script})
        (venv / "bin/tool").chmod(0o755)
        before = {path: path.lstat().st_ctime_ns for path in venv.rglob("*")}
        self.env["PATH"] = f"{venv}/bin:{self.env['PATH']}"
        self.env["VIRTUAL_ENV"] = str(venv)
        self.init(gates={"g": ["sh", "-c", "tool"]}, ignore=[".venv"])
        for harm in (
            "print('#', file=open(found.__file__, 'a'))",
            "os.unlink('.venv/bin/activate')",
        ):
            breaks = f"import os, sys\nif found := sys.modules.get('installed'): {harm}"
            self.expect(self.evaluate(work(50, extra=breaks)), "mutated", "changed .venv/")
        self.expect(self.evaluate(work(50)), "gain_proven")
        self.assertEqual({path: path.lstat().st_ctime_ns for path in venv.rglob("*")}, before)


@posix_only
class Disk(CampaignTest):
    def test_a_sparse_product_stays_sparse_and_whole(self):
        makes = "f = open('a.gen', 'wb'); f.seek(10**8); f.write(b'x'); f.truncate(2 * 10**8)"
        checks = (
            "import os\nf = open('a.gen', 'r+b')\nf.seek(10**8 - 1)\n"
            "assert f.read(3) == b'\\0x\\0'\n"
            "assert f.seek(0, 2) == 2 * 10**8\nf.write(b'so that it is restored'), f.close()"
        )
        self.init(work(extra=checks), build={"b": python("-c", makes)}, ignore=["*.gen"])
        self.expect(self.evaluate(work(50, extra=checks)), "gain_proven")
        self.assertLess(self.taken(), 5_000_000)

    def test_a_loser_in_a_checkout_leaves_no_temporary_file(self):
        self.init(run_in="checkout")
        leaves = "import os; open(os.environ['TMPDIR'] + '/big', 'wb').write(bytes(10**7)); 1 / 0"
        self.expect(self.evaluate(work(50, extra=leaves)), "gate_failed")
        self.assertLess(self.taken(), 5_000_000)

    def taken(self):
        return sum(path.lstat().st_blocks * 512 for path in (self.root / "tmp").rglob("*"))


@linux_only
class InAnAgentsSandbox(CampaignTest):
    runner = tiers.scene("agent-sandbox")

    def test_a_campaign_needs_only_the_project_and_the_temporary_folder(self):
        self.init(benchmark={"exclusive": True})
        self.expect(self.evaluate(work(50)), "gain_proven")
        self.expect(self.ask("verify"), "ok")
