"""Each part imports only from the parts before it, and records survive the trip through JSON."""

import ast
import json
import re
import unittest

from improvement.base import identity
from improvement.model.codec import decode, encode
from improvement.model.frozen import Frozen
from improvement.model.record import Record, Summary
from improvement.model.series import Sample
from tests import ROOT
from tests.evidence import FIXTURE

MANUAL = (ROOT / "docs/architecture.md").read_text("utf-8")
LAYERS = re.findall(r"^\| `(\w+)/` \|", MANUAL, re.MULTILINE)
PURE = ("model", "readers", "contract", "verdict", "changes")


def imports():
    """Each module's layer, and the dotted name of each thing that it imports."""
    for path, text in identity.sources().items():
        for node in ast.walk(ast.parse(text)) if path.count("/") > 1 else ():
            if isinstance(node, ast.Import | ast.ImportFrom):
                start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from ((path, path.split("/")[1], start + name.name) for name in node.names)


class Layers(unittest.TestCase):
    def test_the_manual_lists_them_all(self):
        self.assertCountEqual(LAYERS, {layer for _, layer, _ in imports()})

    def test_imports_only_lead_back(self):
        for path, layer, name in imports():
            if (used := name.removeprefix("improvement.").partition(".")[0]) in LAYERS:
                self.assertLessEqual(LAYERS.index(used), LAYERS.index(layer), f"{path}: {name}")

    def test_each_keeps_to_its_job(self):
        for path, layer, name in imports():
            self.assertFalse(layer in PURE and re.match(r"os\b|time$|.*\.disk\b", name), path)
            self.assertFalse(name == "subprocess" and layer != "process", path)
            runs = re.match(r"improvement\.(round|workspace|process)\b", name)
            self.assertFalse(runs and layer in ("audit", "views"), f"{path}: {name}")


class Codec(unittest.TestCase):
    def test_stored_records_come_back_the_same(self):
        for pattern, kind in [
            ("frozen.json", Frozen),
            ("state.json", Summary),
            ("round.json", Record),
        ]:
            files = list(FIXTURE.rglob(pattern))
            self.assertGreaterEqual(len(files), 2)
            for file in files:
                value = decode(kind, json.loads(file.read_bytes()))
                self.assertEqual(decode(kind, json.loads(json.dumps(encode(value)))), value)

    def test_a_value_of_another_type_is_refused(self):
        sound = encode(Sample(1.0, 2, 3, {"-": (0, 1)}, (1, 0)))
        self.assertEqual(decode(Sample, sound).outputs, {"-": (0, 1)})
        for change in [
            {"cpu_seconds": True},
            {"peak_rss_bytes": 1.5},
            {"outputs": {"-": ["0", 1]}},
        ]:
            self.assertRaises(TypeError, decode, Sample, sound | change)
        self.assertRaises(TypeError, decode, Sample, {})
