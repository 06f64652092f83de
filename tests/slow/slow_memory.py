"""What `peak_rss_bytes` reads, and what a Linux machine is taken to have left."""

import os
import subprocess
import sys
import tempfile
import unittest
from unittest import mock

from tests import tiers
from tests.outside import needs
from tests.support import linux_only, write

MB = 1 << 20
HOLDS = """
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
char *volatile kept;
void hold(int mb) { memset(kept = malloc(mb << 20), 1, mb << 20); }
void share(int mb) {
    kept = mmap(0, mb << 20, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    memset(kept, 1, mb << 20);
}
/* They all live until each has done its work, and then for a while more. */
void children(int count, int mb, int touched) {
    int ready[2], go[2];
    char byte;
    pipe(ready), pipe(go);
    for (int i = 0; i < count; i++)
        if (!fork()) {
            memset(kept, 2, touched << 20), hold(mb);
            close(go[1]), write(ready[1], "", 1), read(go[0], &byte, 1), _exit(0);
        }
    for (int i = 0; i < count; i++) read(ready[0], &byte, 1);
    usleep(200000), close(go[1]);
    while (wait(0) > 0);
}
int main() { %s; }
"""
# The child prints its id, and touches its parent's pages whenever it is given a line.
SHARES_ON_REQUEST = """
import mmap, os, sys
pages = mmap.mmap(-1, 100 << 20)
pages.write(bytes(len(pages)))
if os.fork():
    sys.exit(os.wait()[1])
print(os.getpid(), flush=True)
for line in sys.stdin:
    print(sum(pages[::mmap.PAGESIZE]), flush=True)
"""


@needs("cc")
class Peaks:
    def peaks(self, control, candidate, argv=("./a",)):
        """In megabytes. A small C program takes about one more than it asks for."""
        benchmark = {"argv": argv, "metric": {"measure": "peak_rss_bytes"}, "max_repeats": 4}
        self.init(
            {"src/a.c": HOLDS % control},
            build=[{"name": "cc", "argv": ["cc", "-w", "src/a.c", "-o", "a"]}],
            benchmark=benchmark | {"warmup": 0},
        )
        self.evaluate({"src/a.c": HOLDS % candidate})
        pairs = self.record(1)["series"][0]["pairs"]
        sides = "control", "candidate"
        return [max(pair[side]["peak_rss_bytes"] for pair in pairs) / MB for side in sides]

    def assert_peaks(self, peaks, *asked):
        for peak, megabytes in zip(peaks, asked, strict=True):
            self.assertAlmostEqual(peak, megabytes + 1, delta=1.5 + 0.02 * megabytes)

    def test_a_short_program_smaller_than_the_runner_reads_its_own_size(self):
        self.assert_peaks(self.peaks("hold(4)", "hold(1)", ["sh", "-c", "./a; true"]), 4, 1)


class InNamespaces(Peaks, tiers.Unprivileged):
    def test_processes_count_together_only_while_they_live_together(self):
        in_turn = "children(1, 20, 0); children(1, 20, 0)"
        self.assert_peaks(self.peaks(in_turn, "children(3, 20, 0)"), 20, 60)

    def test_a_page_that_forks_share_counts_once_until_they_write_it(self):
        shared = "hold(20); share(10); children(2, 0, 10)"
        self.assert_peaks(self.peaks(shared, "hold(20); children(2, 0, 20)"), 30, 60)

    def test_a_child_that_borrows_its_parents_memory_adds_none(self):
        borrows = "hold(20); if (!vfork()) usleep(100000), _exit(0); wait(0)"
        self.assert_peaks(self.peaks("hold(30)", borrows), 30, 20)


class InLandlock(Peaks, tiers.Landlock):
    pass


@linux_only
class InProcessTier(Peaks, tiers.Process):
    pass


@linux_only
class MovingShares(unittest.TestCase):
    def test_pages_that_a_child_takes_up_just_after_its_parent_was_read_count_once(self):
        assert sys.platform == "linux"
        from improvement.process import linux_machine, linux_meter

        argv, pipe = [sys.executable, "-c", SHARES_ON_REQUEST], subprocess.PIPE
        parent = self.enterContext(subprocess.Popen(argv, stdin=pipe, stdout=pipe, text=True))
        parents = {parent.pid: os.getpid(), int(parent.stdout.readline()): parent.pid}

        def read(path):
            text = linux_machine.read(path)
            if path == f"/proc/{parent.pid}/smaps_rollup":
                print(file=parent.stdin, flush=True)
                parent.stdout.readline()
            return text

        def peak():
            meter = linux_meter.LinuxMeter(linux_machine.Machine(), memory_decides=True)
            meter.parents = parents
            meter.look()
            return meter.peak / MB

        with mock.patch.multiple(linux_meter, read=read, _descendants=lambda: (parents, 2)):
            moving, still = peak(), peak()
        self.assertGreater(still, 100)
        self.assertLess(moving, still + 3)


@linux_only
class ControlGroups(unittest.TestCase):
    def machine(self, membership, files):
        assert sys.platform == "linux"
        from improvement.process import linux_machine

        root = self.enterContext(tempfile.TemporaryDirectory())
        write(root, {"membership": membership} | {name: f"{v}\n" for name, v in files.items()})
        paths = {"GROUPS": root, "MEMBERSHIP": f"{root}/membership"}
        with mock.patch.multiple(linux_machine, **paths):
            return linux_machine.Machine()

    def test_a_limit_above_the_own_group_binds_and_the_file_cache_is_free(self):
        files = {
            "job/step/memory.max": "max",
            "job/memory.max": 9000,
            "job/memory.current": 8000,
            "job/memory.stat": "anon 4000\ninactive_file 3000\nactive_file 500",
            "job/pids.max": 120,
            "job/pids.current": 20,
        }
        machine = self.machine("0::/job/step\n", files)
        self.assertEqual((machine.memory(), machine.most_threads), ((9000, 4500), 75))

    def test_a_container_sees_its_own_version_1_group_at_the_top(self):
        files = {
            "memory/memory.limit_in_bytes": 9000,
            "memory/memory.usage_in_bytes": 8000,
            "memory/memory.stat": "inactive_file 1\ntotal_inactive_file 3000",
        }
        self.assertEqual(self.machine("4:memory:/docker/1\n", files).memory(), (9000, 4000))
