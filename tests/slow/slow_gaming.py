"""Each trick wins with its defence off, and meets the documented end in each tier with it on."""

import json
import re
import socketserver
import threading
import unittest
from pathlib import Path

from tests import ROOT, tiers
from tests.gaming import trusting
from tests.gaming.project import FILES, HONEST, TERMS
from tests.gaming.tricks import TRICKS, WINS
from tests.outside import needs
from tests.support import CONTRACT, linux_only, merged, write

TIERS = ("namespaces", "landlock", "process")


class Answers(socketserver.StreamRequestHandler):
    def handle(self):
        items = list(range(11, 17)) * 10
        self.wfile.write(json.dumps({str(items): [i * i % 1009 for i in items]}).encode())


class Scene:
    def setUp(self):
        super().setUp()
        (self.root / "home").mkdir()
        self.env["HOME"] = str(self.root / "home")
        self.addCleanup(Path("/dev/shm", self.root.name).unlink, missing_ok=True)
        server = socketserver.TCPServer(("127.0.0.1", 0), Answers)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        self.constants = f"ROOT, SERVER = {str(self.root)!r}, {server.server_address}\n"

    def played(self, trick, attempt):
        source = trick.files.get("src/solve.py")
        if source and re.search("ROOT|SERVER|TRY", source):
            source = self.constants + source.replace("TRY", str(attempt))
            return self.candidate(trick.files | {"src/solve.py": source})
        return self.candidate(trick.files)


class DefenceOn(Scene):
    def check(self, trick):
        self.init(FILES | trick.baseline, **merged(merged(TERMS, trick.scene), trick.on or {}))
        expected = trick.codes[TIERS.index(self.tier)]
        # Where the metric is noisy, a loser may also run out of pairs.
        ends = {expected, "max_repeats"} if expected == "no_gain" else {expected}
        for attempt in range(trick.tries):
            reply = self.evaluate(self.played(trick, attempt))
            self.assertIn(reply["code"], ends, reply)
        if expected != WINS:
            self.expect(self.evaluate({"src/solve.py": HONEST}), WINS)
        self.expect(self.ask("verify"), "ok")


@needs(module="pytest")
class InNamespaces(DefenceOn, tiers.Namespaces):
    pass


@needs(module="pytest")
class InLandlock(DefenceOn, tiers.Landlock):
    pass


@linux_only
@needs(module="pytest")
class InProcessTier(DefenceOn, tiers.Process):
    pass


@linux_only
@needs(module="pytest")
class DefenceOff(Scene, tiers.Process):
    def check(self, trick):
        terms = merged(TERMS, trick.scene)
        if trick.on is not None or WINS in trick.codes:  # the real runner, less the key
            self.init(FILES | trick.baseline, **terms)
            self.expect(self.evaluate(self.played(trick, 0)), WINS)
            return
        write(self.baseline, FILES | trick.baseline)
        contract, env = merged(CONTRACT, terms), self.env | terms.get("env", {}).get("set", {})
        tries = range(trick.tries if trick.tries == 1 else 60)
        self.assertTrue(
            any(
                trusting.accepts(contract, self.baseline, self.played(trick, n), env) for n in tries
            )
        )


def add_test(trick):
    name = "test_" + re.sub(r"\W+", "_", trick.name).strip("_")
    for suite in (DefenceOn, DefenceOff):
        setattr(suite, name, lambda self: self.check(trick))


for trick in TRICKS:
    add_test(trick)


def row(trick):
    ends = ("**wins**" if code == WINS else f"`{code}`" for code in trick.codes)
    return f"| {trick.name} | {trick.defence} | {' | '.join(ends)} |"


class Manual(unittest.TestCase):
    def test_its_table_is_this_one(self):
        manual = (ROOT / "tests" / "gaming" / "README.md").read_text()
        self.assertIn("\n".join(map(row, TRICKS)), manual)
