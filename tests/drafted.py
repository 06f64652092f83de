"""A project under the contract that `template` writes for it."""

import json

from tests.support import CampaignTest, write

# `calibrate` finds a compiler by glancing at the processes, and a stall can hide a short one.
SLOW_TO_COMPILE = "#define TEN(x) x + x + x + x + x + x + x + x + x + x\n"
SLOW_TO_COMPILE += "#if TEN(TEN(TEN(TEN(TEN(1)))))\n#endif\n" * 50


class Drafted(CampaignTest):
    def setUp(self):
        super().setUp()
        self.file = self.root / "contract.json"
        self.env.pop("VIRTUAL_ENV", None)

    @property
    def contract(self):
        return json.loads(self.file.read_bytes())

    def template(self, files, benchmark, **keys):
        """Tests run side by side, so they do not take turns to measure."""
        write(self.baseline, files)
        flags = ("--out", self.file, "--benchmark", benchmark)
        reply = self.expect(self.cli("template", "--baseline", self.baseline, *flags), "ok")
        contract = self.contract | keys
        contract["benchmark"]["exclusive"] = False
        self.file.write_text(json.dumps(contract))
        return reply

    def calibrate(self, *flags):
        return self.cli("calibrate", "--contract", self.file, "--baseline", self.baseline, *flags)

    def refused(self, *words):
        before = self.file.read_bytes()
        self.expect(self.calibrate(), "cannot_accept", *words)
        self.assertEqual(self.file.read_bytes(), before)

    def fixed(self, *words):
        reply = self.expect(self.calibrate("--fix"), "ok", *words)
        where = ("--baseline", self.baseline, "--state", self.state)
        self.expect(self.cli("init", "--contract", self.file, *where), "ready")
        return reply
