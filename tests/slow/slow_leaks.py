"""The planted secrets of tests/test_leaks.py in more places and spellings, and `calibrate`."""

import json

from tests import test_leaks
from tests.drafted import SLOW_TO_COMPILE
from tests.outside import needs
from tests.support import CONTRACT, PROJECT, CampaignTest, linux_only, merged, write


class Planted(test_leaks.Planted):
    seeds = range(2, 14)


@linux_only
@needs("cc")
class Calibrated(CampaignTest):
    def test_a_command_that_was_seen_with_a_passed_value_is_not_written_into_the_contract(self):
        self.env["TOKEN"] = "GHJKLMNP0123"
        main = '#include <stdio.h>\nint work(void);\nint main(void) { return puts("42") < work(); }'
        script = 'cc -DTOKEN="$TOKEN" -o bench checks/main.c src/work.c && ./bench\n'
        files = {
            "checks/main.c": main,
            "src/work.c": SLOW_TO_COMPILE + "int work(void) { return 0; }\n",
        }
        write(self.baseline, PROJECT | files | {"checks/bench.sh": script})
        benchmark = {"argv": ["sh", "checks/bench.sh"], "metric": {"measure": "wall_seconds"}}
        keys = {"benchmark": benchmark, "env": {"pass": ["TOKEN"]}, "ignore": ["/bench"]}
        (file := self.root / "contract.json").write_text(json.dumps(merged(CONTRACT, keys)))
        reply = self.cli("calibrate", "--contract", file, "--baseline", self.baseline, "--fix")
        self.assertNotIn("GHJK", json.dumps(reply) + file.read_text())
        self.expect(reply, "cannot_accept", "compile in a `build` step")
