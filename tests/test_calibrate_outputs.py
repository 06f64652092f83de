"""What `calibrate` makes of a benchmark's output: the steady part, and results that it names."""

import random
import unittest

from improvement.base.errors import Stop
from improvement.calibrate.printed import direction_of, metric_lines, training_loss
from improvement.calibrate.steady import Steady, steady
from improvement.model.contract import Reader
from improvement.readers.read import read_amounts, read_text

# Two outputs of the same code, one of faster code, and one with a wrong answer.
OUTPUTS = [
    ("r 160\ntook 0.081", "r 160\ntook 0.082", "r 160\ntook 5e-06", "r 32\ntook 0.081"),
    ("160 in 81.2ms", "160 in 1.1s", "160 in 900\u00b5s", "161 in 81.2ms"),
    ("160 in 0.1 s", "160 in 0.1 s", "160 in 0.0 s", "16 in 0.1 s"),
    ("yes in 12 ms", "yes in 13 ms", "yes in 0.9 us", "no in 12 ms"),
    ('{"n": 7, "t": 0.51}', '{"n": 7, "t": 0.52}', '{"n": 7, "t": 0}', '{"n": -7, "t": 0.5}'),
    ("160\n0.081", "160\n0.082", "160\n1e-05", "161\n0.081"),
    ("a  100.5 ms  7", "a   99.5 ms  7", "a    1.0 ms  7", "a   99.5 ms  8"),
    ("in /a/x1 7", "in /b/y 7", "in /c 7", "in /a/x1 8"),
    ("at 1\nat 2\nsum 7", "at 1\nsum 7", "at 1\nat 2\nat 3\nsum 7", "at 1\nsum 8"),
    (
        "2027-01-02 17:00:01 n=7",
        "2027-01-02 17:00:02 n=7",
        "2027-02-03 09:10:00 n=7",
        "2027-01-02 17:00:01 n=8",
    ),
    ("wait 30 min\ntook 3", "wait 30 min\ntook 3", "wait 30 min\ntook 1", "wait 31 min\ntook 3"),
]


class SteadyPart(unittest.TestCase):
    def holds(self, first, second, faster, wrong):
        found = steady([(first, second)], 2)
        self.assertTrue(found.pattern)
        ours, *others = (
            read_text(Reader(pattern=found.pattern), text.encode())
            for text in (first, second, faster, wrong)
        )
        self.assertEqual([text == ours for text in others], [True, True, False], found)

    def test_timings_are_left_out_and_answers_are_not(self):
        for outputs in OUTPUTS:
            with self.subTest(outputs[0]):
                self.holds(*outputs)

    def test_any_table_of_answers_and_timings(self):
        chance = random.Random(1)
        rows = [
            "{name}: {answer} ({time:.3f} ms)",
            "{name} {time:9.4f} {answer}",
            "{name}={answer}",
        ]
        for _ in range(40):
            size = chance.choice([1, 3, 200])
            table = [rows[0]] + [chance.choice(rows) for _ in range(size)]
            answers = [chance.randrange(1000) for _ in table]
            wrong = [*answers]
            wrong[chance.randrange(size)] += 1

            def printed(answers, scale, table=table):
                return "\n".join(
                    row.format(name=f"case{at}", answer=answer, time=chance.random() * scale)
                    for at, (row, answer) in enumerate(zip(table, answers, strict=True))
                )

            self.holds(*(printed(answers, scale) for scale in (900, 900, 1)), printed(wrong, 900))

    def test_it_says_when_all_nothing_or_no_part_is_steady(self):
        self.assertEqual(steady([("7\nok", "7\nok")], 1), Steady(None, True))
        self.assertFalse(steady([("took 1.5", "took 1.6")], 1).has_answers)
        self.assertFalse(steady([("METRIC a=1", "METRIC a=1")], 1, "METRIC ").has_answers)
        self.assertIsNone(steady([("a 1\nb 2", "b 2\na 1")], 1))
        self.assertIsNone(steady([("fe01", "c3d2")], 1))


class NamedResults(unittest.TestCase):
    def read(self, reader, output):
        return {
            name: each.value
            for name, each in read_amounts(Reader(**reader), output.encode()).items()
        }

    def test_a_name_tells_its_direction_or_nothing(self):
        for direction, names in [
            ("lower", "bundle_bytes total_\u00b5s p99 total_s buildTime ns/op error_rate val_bpb"),
            ("higher", "bytes_per_sec MB/s qps accuracy tests_passed items/ms bytes_per_cycle"),
            (None, "score total accuracy_loss items tok_s mb_sec errors_per_sec latency_at_9_qps"),
        ]:
            self.assertEqual({direction_of(name) for name in names.split()}, {direction}, names)

    def test_metric_lines_become_a_suite_and_guards(self):
        output = "METRIC a_ms=2\nMETRIC qps=9\nMETRIC b_ms=3.5\nMETRIC errors=0\nMETRIC x=1\n"
        reading = metric_lines(output)
        self.assertEqual(self.read(reading.metric, output), {"a_ms": 2, "b_ms": 3.5})
        bounds = [(g["name"], g["direction"], g.get("limit")) for g in reading.guards]
        self.assertEqual(bounds, [("qps", "higher", None), ("errors", "lower", 0)])
        self.assertEqual((reading.direction, reading.unread), ("lower", ["x"]))

    def test_a_training_log_gives_its_last_validation_loss(self):
        for log, loss in [
            ("step 1: loss 3.5\nstep 2: loss 2.5\n", 2.5),
            ("loss=3, val_loss=4.5, lr 1\nloss=2, val_loss=3.5, lr 1\n", 3.5),
            ("step 9 loss: 1.5\n---\nval_bpb:   0.997900\n", 0.9979),
            ("{'eval_loss': 0.25, 'epoch': 1}", 0.25),
        ]:
            self.assertEqual(self.read(training_loss(log).metric, log), {"": loss})
        for log in ("lossless 5", "sent 1000 packets, packet loss: 0.25"):
            self.assertIsNone(training_loss(log))

    def test_training_that_diverges_gives_no_result(self):
        metric = training_loss("loss 3\nloss 2\n").metric
        for last in ("nan", "NaN", "-inf", "Infinity"):
            with self.assertRaises(Stop):
                self.read(metric, f"loss 3\nloss 0.1\nloss {last}\n")

    def test_no_passed_test_may_be_lost(self):
        reading = metric_lines("METRIC qps=9\nMETRIC tests_passed=200\n")
        self.assertEqual([(g["name"], g["limit"]) for g in reading.guards], [("tests_passed", 200)])
