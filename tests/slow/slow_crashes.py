"""Every fault point. With `-s`, pytest shows how many were tried.

A fault point is a write, sync or rename, or the creation or removal of a file in the state
directory. Each fails once, fails from then on, and kills the runner. Afterwards `verify` must pass,
earlier records must be unchanged, the budget must add up, the next round must win, and a replay of
the trace must find nothing unsynced under a rename or a reply.
"""

from collections import Counter
from itertools import count

from tests.crashes import MODES, CrashTest
from tests.outside import needs
from tests.support import linux_only, work


class EveryFaultPoint(CrashTest):
    def test_init(self):
        arguments = self.set_init_scene()
        points = self.count_points(arguments)
        for point in range(1, points + 1):
            for mode in MODES:
                self.try_init_fault(arguments, mode, point)
        print(f"\ninit: {points} points, {points * len(MODES)} faults")

    def test_a_recovery_and_a_winning_round(self):
        arguments = self.set_round_scene()
        points = self.count_points(arguments)
        outcomes = Counter(
            self.try_round_fault(arguments, mode, point)
            for point in range(1, points + 1)
            for mode in MODES
        )
        self.assertEqual(set(outcomes), {None, "interrupted", "io", "gain_proven"})
        print(f"\nevaluate: {points} points, {outcomes.total()} faults: {dict(outcomes)}")


@linux_only
@needs("unshare", "mount")
class EveryAmountOfRoom(CrashTest):
    def fill_less_and_less(self, arguments, check):
        for pages in count():
            self.reset()
            with self.room_for(pages):
                reply = self.cli(*arguments)
            check(reply)
            if not reply.exit_code:
                self.assertGreater(pages, 3)
                print(f"\n{arguments[0]}: {pages} full disks")
                return

    def test_init(self):
        if self.in_own_mount_namespace():
            self.move_to_small_disk()
            arguments = self.set_init_scene()
            self.fill_less_and_less(arguments, lambda r: self.check_after_init(arguments, r))

    def test_a_recovery_and_a_winning_round(self):
        if self.in_own_mount_namespace():
            self.move_to_small_disk()
            self.fill_less_and_less(self.set_round_scene(), self.check_after_round)


class Readers(CrashTest):
    def test_readers_never_take_a_live_campaign_for_a_damaged_one(self):
        self.init()
        for cost in range(95, 5, -5):
            candidate = self.candidate(work(cost, answer=42 + cost % 2))
            writer = self.start("evaluate", "--state", self.state, "--candidate", candidate)
            while writer.poll() is None:
                self.expect(self.ask("verify"), "ok")
                self.assertIn(self.ask("status")["status"], ("ready", "running"))
            self.assertIn(self.finish(writer)["code"], ("gain_proven", "gate_failed"))
