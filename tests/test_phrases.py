import random
import unittest

from improvement.readers.units import Amount, convert
from improvement.verdict import phrases
from improvement.verdict.rules import recheck_rule
from tests.support import contract_of

LOWER = recheck_rule(contract_of().benchmark)
HIGHER, ABSOLUTE = LOWER._replace(direction="higher"), LOWER._replace(relative=False)


def plain(text):
    return text.replace(phrases.TIMES, "x").replace("\u00b5", "u")


class Phrases(unittest.TestCase):
    def test_readings(self):
        for value, unit, text in [
            (1.236e-05, "s", "12.4 us"),
            (8100, "usec per loop", "8.1 ms per loop"),
            (999.96, "ns/op", "1 us/op"),
            (4000, "s", "4,000 s"),
            (12_070_912, "B", "12.1 MB"),
            (2048, "MiB/s", "2.15 GB/s"),
            (0, "ms", "0 s"),
            (-0.25, "s", "-250 ms"),
            (1234567.8, "ops/ms", "1,234,568 ops/ms"),
            (1.235e-05, None, "0.00001235"),
            (5, "[ms]", "5 [ms]"),
            (1e300, "", "1e+300"),
        ]:
            self.assertEqual(plain(phrases.reading(value, unit)), text)

    def test_a_reading_reads_back_as_its_value(self):
        rng = random.Random(1)
        for _ in range(2000):
            value, unit = 10 ** rng.uniform(-20, 20), rng.choice(["ns/op", "h", "KiB", "MB/s", "x"])
            figure, shown = phrases.reading(value, unit).split()
            back = convert(Amount(float(figure.replace(",", "")), shown), unit)
            self.assertAlmostEqual(back / value, 1, delta=0.0051)

    def test_close_readings_keep_their_digits(self):
        self.assertEqual(phrases.readings(0.997901, 0.997902, ""), ("0.997901", "0.997902"))
        self.assertEqual(phrases.readings(0.10012, 0.10031, "s"), ("100.1 ms", "100.3 ms"))
        self.assertEqual(phrases.readings(0.10012, 0.10012, "s"), ("100 ms", "100 ms"))

    def test_changes(self):
        for gain, rule, unit, text in [
            (-29.33, LOWER, "s", "30x slower"),
            (0.979, LOWER, "usec per loop", "48x faster"),
            (0.5, LOWER, "s", "50.0% better"),
            (0.00004, LOWER, "s", "0.004% better"),
            (-2.4, LOWER, "B", "3.4x larger"),
            (-2.4, LOWER, None, "3.4x worse"),
            (3, HIGHER, "MB/s", "4x faster"),
            (-0.95, HIGHER, "ops/ms", "20x slower"),
            (-0.5, HIGHER, "ops/ms", "50.0% worse"),
            (1, LOWER, None, "100.0% better"),
            (-1e307, LOWER, None, "far worse"),
            (0, LOWER, "s", "no better"),
            (-1500, ABSOLUTE, "ms", "1.5 s worse"),
        ]:
            self.assertEqual(plain(phrases.change(gain, rule, unit)), text)

    def test_intervals(self):
        for interval, text in [
            ((0.02, 0.041), "2.0% to 4.1% better"),
            ((-0.012, 0.004), "1.2% worse to 0.4% better"),
            ((-31, -27), "28x to 32x slower"),
            ((0.85, 0.92), "85.0% better to 13x faster"),
            ((0, 0.5), "0 to 50.0% better"),
            ((-0.5, 0), "0 to 50.0% worse"),
        ]:
            self.assertEqual(plain(phrases.span(interval, LOWER, "s")), text)
