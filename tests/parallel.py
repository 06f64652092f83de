"""The quick tests, two modules at a time."""

import unittest
from concurrent.futures import ProcessPoolExecutor

from tests import ROOT


def modules():
    return list(unittest.TestLoader().discover(str(ROOT / "tests"), "test_*.py", str(ROOT)))


class Suite(unittest.TestSuite):
    def run(self, result):
        with ProcessPoolExecutor(2) as pool:
            for outcomes in pool.map(run_module, range(len(list(self)))):
                for outcome in outcomes:
                    Reported(*outcome).run(result)
        return result


class Recorder(unittest.TestResult):
    def __init__(self):
        super().__init__()
        self.passed = []

    def addSuccess(self, test):
        self.passed.append((test, ""))


def run_module(index):
    result = modules()[index].run(Recorder())
    kinds = ("passed", "skipped", "failures", "errors")
    return [(str(test), kind, text) for kind in kinds for test, text in getattr(result, kind)]


class Reported(unittest.TestCase):
    """Ends as a test did in a worker."""

    def __init__(self, name, kind, text):
        super().__init__()
        self.name, self.kind, self.text = name, kind, text

    def __str__(self):
        return self.name

    def runTest(self):
        if self.kind == "skipped":
            self.skipTest(self.text)
        if self.kind != "passed":
            self.fail(self.text)
