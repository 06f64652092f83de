"""The machines that people have: GPUs, package managers, and an agent's own sandbox."""

import json
from pathlib import Path

from tests import tiers
from tests.support import python, work, write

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
