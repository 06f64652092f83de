"""A runaway candidate loses its round, and nothing else.

The machine is made small, and every runaway here stops by itself at a bound just beyond it.
"""

import os

from tests import tiers
from tests.outside import needs
from tests.support import linux_only, work

WAIT = "\ntime.sleep(20)\nraise SystemExit(1)"
ALLOCATES = "block = b'x' * 120_000_000" + WAIT
ALLOCATES_IN_CHILDREN = "os.fork(), os.fork()\nblock = b'x' * 30_000_000" + WAIT
FORKS = "for _ in range(5): os.fork()" + WAIT
WRITES = "file = {}\nfor _ in range({}): file.write(bytes(10**6))" + WAIT
FILLS = WRITES.format("open('big', 'wb')", 60)
FILLS_AT_ONCE = "file = open('big', 'w')\nfree = os.statvfs('.')\n" + (
    "os.posix_fallocate(file.fileno(), 0, free.f_bavail * free.f_frsize)"
)
FILLS_UNSEEN = WRITES.format("tempfile.TemporaryFile()", 38)
FILLS_IN_PIECES = (
    "for n in range(600): open(f'{tempfile.gettempdir()}/{n}', 'wb').write(bytes(10**5))"
)
MAKES_EMPTY_FILES = "for n in range(5000): open(f'{tempfile.gettempdir()}/{n}', 'w')"
FILLS_SHARED_MEMORY = WRITES.format("open('/dev/shm/big', 'wb')", 120)
FILLS_A_MEMORY_FILE = WRITES.format("open(os.memfd_create(''), 'wb')", 120)
HEAVY = """
reserved = mmap.mmap(-1, 1 << 40, mmap.MAP_PRIVATE, 0)
open('sparse', 'wb').truncate(1 << 32), os.unlink('sparse')
open(tempfile.gettempdir() + '/output', 'wb').write(bytes(10**7))
block = b'x' * 40_000_000
time.sleep(0.2)
"""
NEIGHBOUR_TAKES = "open(os.environ['OUTSIDE'] + '/neighbour', 'w').write('{}')\ntime.sleep({})"


def doing(code, cost=50):
    return work(cost, extra=f"import mmap, os, tempfile, time\n{code}\n")


@linux_only
class Runaways:
    scenes = ""

    def setUp(self):
        super().setUp()
        self.runner = tiers.scene(f"small-disk+{self.scenes}small-memory")
        self.env["NEIGHBOUR"] = str(self.outside / "neighbour")
        (self.outside / "neighbour").touch()

    def assert_stopped(self, *codes, word):
        self.init()
        for code in codes:
            with self.subTest(code):
                self.expect(self.evaluate(doing(code)), "resource_limit", word)
                self.assertLess(int((self.root / "used").read_text()), 1_000_000)
        self.expect(self.evaluate(work(50)), "gain_proven")
        self.expect(self.ask("verify"), "ok")

    def test_allocating(self):
        self.assert_stopped(ALLOCATES, ALLOCATES_IN_CHILDREN, word="MB of memory")

    def test_forking(self):
        self.assert_stopped(FORKS, word="processes")

    def test_writing(self):
        self.assert_stopped(FILLS, FILLS_AT_ONCE, FILLS_IN_PIECES, word="MB of disk")

    def test_making_empty_files(self):
        self.assert_stopped(MAKES_EMPTY_FILES, word="file entries")

    def test_heavy_work_that_fits_goes_on(self):
        self.init()
        self.expect(self.evaluate(doing(HEAVY)), "gain_proven")

    def test_a_control_that_runs_away_costs_no_round(self):
        self.init(doing(FILLS, 100))
        reply = self.expect(self.evaluate(work(50)), "control_failed", "MB of disk")
        self.assertEqual(reply["campaign"]["rounds_left"], 20)


class OnLinux(Runaways):
    def test_filling_memory_through_files(self):
        self.assert_stopped(FILLS_SHARED_MEMORY, FILLS_A_MEMORY_FILE, word="MB of memory")

    def test_writing_a_file_with_no_name(self):
        self.assert_stopped(FILLS_UNSEEN, word="MB of disk")

    def test_another_programs_memory_is_not_blamed(self):
        self.init()
        self.expect(self.evaluate(doing(NEIGHBOUR_TAKES.format(99_000_000, 20))), "io", "other")
        os.truncate(self.outside / "neighbour", 0)
        self.expect(self.evaluate(doing(NEIGHBOUR_TAKES.format(88_000_000, 0.1))), "gain_proven")


class InNamespaces(OnLinux, tiers.Namespaces):
    pass


class AsAnOrdinaryUser(OnLinux, tiers.Namespaces):
    scenes = "unprivileged+"


class InLandlock(OnLinux, tiers.Landlock):
    scenes = "no-namespaces+"


class InProcessTier(OnLinux, tiers.Process):
    pass


@needs("ps")
class OnPlainPosix(Runaways, tiers.Process):
    scenes = "plain-posix+"
