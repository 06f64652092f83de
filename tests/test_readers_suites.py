"""Names, units, the comparison of outputs and the counting of tests."""

import json
import random
import statistics
import unittest

from improvement.readers.read import count_passes, read_amounts, read_text
from improvement.readers.tolerance import first_difference
from improvement.readers.units import Amount, convert
from tests.test_readers import ReaderCase, as_reader
from tests.test_readers_tools import FIXTURES

LINES = {"pattern": r"^(?P<name>\w+) (?P<value>\S+)"}


def read(reader, output):
    text = output if isinstance(output, str) else json.dumps(output)
    return read_amounts(as_reader(reader), text.encode())


def values(reader, output):
    return {name: amount.value for name, amount in read(reader, output).items()}


def items(**times):
    return [{"name": name, "t": time} for name, time in times.items()]


class Names(ReaderCase):
    def test_a_name_may_stand_on_the_line_above(self):
        reader = {"pattern": r"^(?P<name>\S.*?)\n? +time: (?P<value>\S+)"}
        output = "a  time: 1\nb  time: 2\nlong 9\n   time: 3\n"
        self.assertEqual(values(reader, output), {"a": 1, "b": 2, "long 9": 3})

    def test_lines(self):
        self.assertEqual(values(LINES, "a 1\nb 5\na 9\na 2\n"), {"a": 2, "b": 5})
        self.assertEqual(values(LINES | {"pick": "last"}, "a 1\nb 5\na 9\n"), {"a": 9, "b": 5})

    def test_lines_without_a_name_go_by_position(self):
        reader = {"pattern": r"^(?P<name>\w*) time: (?P<value>\S+)"}
        found = values(reader, " time: 1\na time: 2\n time: 3\n")
        self.assertEqual(found, {"#1": 1, "a": 2, "#3": 3})

    def test_the_last_of_several(self):
        self.assertEqual(values({"pattern": r"^t (\S+)", "pick": "last"}, "t x\nt 2\n"), {"": 2})
        log = '{"loss": 3}\n{"loss": 2}\n{"done": 1}\n'
        self.assertEqual(values({"path": "loss", "pick": "last"}, log), {"": 2})
        self.assertIn('"pick"', self.refusal({"path": "loss"}, log.encode()))

    def test_go_packages_stay_apart(self):
        output = "pkg: x\nSum 1\nOnly 5\npkg: y\nSum 3\n"
        self.assertEqual(values(LINES, output), {"Sum (x)": 1, "Sum (y)": 3, "Only": 5})

    def test_items_are_a_suite_if_their_names_differ(self):
        self.assertEqual(values({"path": "[*].t"}, items(a=1, b=[2, 4])), {"a": 1, "b": 3})
        self.assertEqual(values({"path": "[*].t"}, items(a=1) + items(a=3)), {"": 2})
        self.assertEqual(values({"path": "[*].t", "name": "name"}, items(a=1)), {"a": 1})

    def test_an_item_without_the_name_is_refused(self):
        output = json.dumps([*items(a=1), {"t": 2}]).encode()
        self.assertIn("no 'name'", self.refusal({"path": "[*].t"}, output))
        self.assertIn("no 'id'", self.refusal({"path": "[*].t", "name": "id"}, output))

    def test_groups_are_never_merged(self):
        for first, second, names in (
            ({"name": "x"}, {"name": "y"}, ["x/a", "y/a"]),
            ({"fullName": "f > x"}, {"fullName": "f > y"}, ["a (f > x)", "a (f > y)"]),
            ({}, {}, ["a (#1)", "a (#2)"]),
        ):
            groups = [first | {"b": items(a=1)}, second | {"b": items(a=3)}]
            found = values({"path": "files[*].groups[*].b[*].t"}, {"files": [{"groups": groups}]})
            self.assertEqual(found, dict(zip(names, (1, 3), strict=True)))

    def test_parameters_tell_items_apart(self):
        runs = [
            {"benchmark": "sum", "params": {"n": n}, "m": {"score": 2, "scoreUnit": "ops/ms"}}
            for n in "12"
        ]
        found = read({"path": "[*].m.score", "name": "benchmark"}, runs)
        self.assertEqual(found, {f'sum ({{"n":"{n}"}})': (2, "ops/ms") for n in "12"})

    def test_any_suite_survives_any_order(self):
        rng = random.Random(1)
        for _ in range(100):
            rows = [(f"m{n}", rng.uniform(1, 9)) for n in [0, 1, *rng.choices(range(6), k=12)]]
            medians = {n: statistics.median(t for m, t in rows if m == n) for n, _ in rows}
            rng.shuffle(rows)
            self.assertEqual(values(LINES, "".join(f"{n} {t}\n" for n, t in rows)), medians)
            listed = [{"name": n, "t": t} for n, t in rows]
            self.assertEqual(values({"path": "[*].t"}, listed), medians)

    def test_recorded_tools(self):
        def units(file, **reader):
            found = read(reader, (FIXTURES / file).read_text())
            return {name: amount.unit for name, amount in found.items()}

        found = units("pytest-benchmark.json", path="benchmarks[*].stats.median")
        self.assertEqual(found, {"test_parse[a.b/c[1]]": "s", "test_parse[x=1]": "s"})
        found = units("pyperf.json", path="benchmarks[*].runs[*].values[*]", name="metadata.name")
        self.assertEqual(found, {"timeit": "second"})
        found = units("hyperfine.json", path="results[*].median", name="command")
        self.assertEqual(found, {"sleep 0.01": "s"})
        found = units("google-benchmark.json", path="benchmarks[*].real_time")
        name = "BM_sum<int>/8/min_time:0.010/repeats:3"
        self.assertEqual(found, {name + end: "ns" for end in ("", "_mean", "_median")})
        found = units("go-test.txt", pattern=r"^Benchmark(?P<name>\w+)-\d+\s+\d+\s+(?P<value>\S+)")
        self.assertEqual(found, {"Split": "ns/op", "SplitNothing": "ns/op"})


class Units(ReaderCase):
    def test_the_unit_leaves_out_what_varies(self):
        for after, unit in (
            (" usec per loop", "usec per loop"),
            (" ns/iter (+/- 12)", "ns/iter"),
            (" ns/op\t 48 B/op", "ns/op"),
            (" \u00b1 0.4  ms/op", "ms/op"),
            (" us +- 0.4 us", "us"),
            ("ms", "ms"),
            ("%", "%"),
            (" [ms]", "ms"),
            (" s.", "s"),
            (" (best)", ""),
            (" lr=0.1", ""),
            (" a3f09c", ""),
            (" ms at 12:30", "ms at"),
        ):
            with self.subTest(after=after):
                self.assertEqual(read({"pattern": r"^t (\S+)"}, f"t 5{after}"), {"": (5, unit)})

    def test_a_group_for_the_unit(self):
        reader = {"pattern": r"^time \((?P<unit>\w+)\): (?P<value>\S+)"}
        self.assertEqual(read(reader, "time (ms): 5"), {"": (5, "ms")})

    def test_a_unit_beside_several_numbers_is_not_scaled(self):
        self.assertEqual(read({"field": "t"}, {"t": 5, "unit": "ms"}), {"": (5, "ms")})
        errors = read({"field": "errors"}, {"t": 5, "errors": 2, "unit": "us"})[""]
        self.assertIsNone(convert(errors, "[ms]"))

    def test_scaling(self):
        for value, unit, into, scaled in (
            (8.1, "msec per loop", "usec per loop", 8100),
            (900, "ns/op", "\u00b5s/op", 0.9),
            (2, "ops/ms", "ops/s", 2000),
            (1, "GiB/s", "MiB/s", 1024),
            (1.5, "MB", "kB", 1500),
            (2, "minutes", "second", 120),
            (1, "entry", "entries", 1),
            (1, "Mb", "MB", None),
            (1, "ms", "MB", None),
            (1, "ms", "", None),
            (1, "ms per item", "ms per loop", None),
            (1, "s/it", "it/s", None),
            (1, "k", "M", None),
            (1e308, "h", "ns", None),
        ):
            with self.subTest(unit=unit, into=into):
                self.assertEqual(convert(Amount(value, unit), into), scaled)

    def test_repeats_are_scaled_before_their_median(self):
        self.assertEqual(read(LINES, "a 900 us\na 1.1 ms\n"), {"a": (1000, "us")})
        self.assertIn("no median", self.refusal(LINES, b"a 900 us\na 1.1 MB\n"))

    def test_part_of_a_larger_number_is_refused(self):
        for pattern, output in (
            (r"([\d.]+)elapsed", "1:02.00elapsed"),
            (r"\d+:([\d.]+)", "1:02.00"),
            (r"t (\d+)", "t 0:59.00"),
            (r"m([\d.]+)s", "real 1m2.5s"),
            (r"t ([\d.]+)", "t 1m2.5s"),
            (r"(\d+) s", "2 min 3 s"),
            (r"t (\d+)", "t 1h 2m"),
            (r"(\d+)ms", "1s 200ms"),
            (r"(\d+) ns", "1'234 ns"),
            (r"t (\d+)", "t 1,5 s"),
        ):
            with self.subTest(output=output):
                self.assertIn("only part", self.refusal({"pattern": pattern}, output.encode()))
        for output in (b"t 1:02.00", b"t 1m2.5s"):
            self.refusal({"pattern": r"t (\S+)"}, output)

    def test_a_whole_number_beside_others_is_read(self):
        for pattern, output, number in (
            (r"m([\d.]+)s", "real 0m2.5s", 2.5),
            (r"p99:(\S+)", "p99:12.5", 12.5),
            (r"(\d+)ms/step", "2s 3ms/step", 3),
            (r"t (\S+)", "12:30:01 t 4", 4),
        ):
            with self.subTest(output=output):
                self.assertEqual(values({"pattern": pattern}, output), {"": number})


class Comparing(ReaderCase):
    def test_a_pattern_compares_every_matching_line(self):
        reader = as_reader({"pattern": r"^(?:(sum .*)|(n \d+) in \S+)"})
        long = b"sum " + b"1" * 5000
        outputs = [b"sum 1\nn 2 in 3s", b"n 2 in 3s\nsum 1", b"sum 1\nn 3 in 3s", b"sum 1"]
        outputs += [b"sum 1\nsum 1", b"sum 1\n" + long, b"sum 1\n" + long + b"2"]
        self.assertEqual(len({read_text(reader, output) for output in outputs}), len(outputs))
        same = read_text(reader, b"took 9\nsum 1\nn 2 in 4s\n")
        self.assertEqual(same, read_text(reader, outputs[0]))
        self.assertIn("no line", self.refusal({"pattern": "^(sum)"}, b"took 9\n", read_text))

    def test_tolerance(self):
        for control, candidate, same in (
            ("x 0.30000000000000004", "x 0.3", True),
            ("[1,-0.0]", "[0.9999999999999,0.0]", True),
            ("1.0000000000001e-5m", "0.00001m", True),
            ("0.3", "0.3001", False),
            ("0.3", "-0.3", False),
            ("x 0.3", "y 0.3", False),
            ("0.3", "0.3 0.3", False),
            ("0.3\n", "0.3\n0.3\n", False),
            ("100000000000001", "100000000000002", False),
            ("a100000000000001e1", "a100000000000002e1", False),
            ("1.10.1", "1.1.1", False),
            ("1e999", "2e999", False),
            ("0.3", "nan", False),
        ):
            with self.subTest(control=control, candidate=candidate):
                self.assertEqual(first_difference(control, candidate, 1e-9) is None, same)
                self.assertIsNotNone(first_difference(control, candidate, 0))

    def test_tolerance_is_relative_at_every_size(self):
        rng = random.Random(2)
        for _ in range(300):
            value = rng.choice((-1, 1)) * rng.uniform(1, 9) * 10.0 ** rng.randint(-200, 200)
            near, far = (f"a\nr={value * (1 + step)!r};" for step in (9e-7, 2e-6))
            self.assertIsNone(first_difference(f"a\nr={value!r};", near, 1e-6))
            self.assertEqual(first_difference(f"a\nr={value!r};", far, 1e-6)[0], 2)


class Counting(unittest.TestCase):
    def test_numbers_are_summed_and_lines_counted(self):
        for pattern, output, total in (
            (r"(\d+) passed", b"ok. 70 passed; 1 ignored\n\x1b[32m8 passed\x1b[0m\n", 78),
            (r"([\d,]+) passed", b"1,200 passed", 1200),
            (r"\.\.\. ok$", b"a ... ok\r\nb ... skipped\r\nc ... ok\r\n", 2),
            (r"^(ok|PASS)\b", b"ok 1\nnot ok 2\nPASS\n", 2),
            (r"^# pass (\d+)|^(\d+) passing", b"# pass 3\n4 passing\n", 7),
            (r"(\d+) passed", b"0 passed\n", 0),
            (r"(\d+) passed", b"78 skipped\n", 0),
        ):
            with self.subTest(pattern=pattern):
                self.assertEqual(count_passes(pattern, output), total)
