import json
import random
import statistics
import unittest

from improvement.base.errors import Stop
from improvement.model.contract import Reader
from improvement.readers.path import parse_path
from improvement.readers.read import read_amounts, read_text

SCORE = {"field": "score"}


def as_reader(reader):
    return Reader(**reader)


def read_number(reader, output):
    (amount,) = read_amounts(as_reader(reader), output).values()
    return amount.value


class ReaderCase(unittest.TestCase):
    def refusal(self, reader, output, read=read_number):
        with self.assertRaises(Stop) as caught:
            read(as_reader(reader) if read is read_text else reader, output)
        self.assertEqual(caught.exception.code, "bad_metric")
        reason = caught.exception.reason
        self.assertLess(len(json.dumps(reason)), 800)
        self.assertTrue(reason.isprintable(), reason)
        return reason


class Field(ReaderCase):
    def test_finds_the_one_answer(self):
        for output in (
            b'{"score": 1.5}',
            b'\xef\xbb\xbf{"score": 15e-1}\r\n',
            b'start\n{\n  "inner": {"score": 9},\n  "score": 1.5\n}\ndone {ok}\n',
            b'{"level": "info"}\n{"score": 1.5}\n{"level": "info"}\n',
            b'10%\r99%\r{"score": 1.5}\n',
            b'...{"score": 1.5}\n',
            b'\x1b[1;32m{\x1b[0m"score": \x1b[33m1.5\x1b(B\x1b[m}\n',
            b'\xff\xfe\x00 binary\n{"score": 1.5, "name": "\xff"}\n',
            b"[12:00] {'score': 3}\n" + b'{"score": 1.5}\n',
            b'{"cut": "short\n{"cut": 1\n{"score": 1.5}\n',
            b'{"score": 1.5, "other": NaN, "twice": 1, "twice": 2, "big": ' + b"9" * 5000 + b"}",
        ):
            with self.subTest(output=output[:60]):
                self.assertEqual(read_number(SCORE, output), 1.5)

    def test_leaves_the_sign_to_the_caller(self):
        self.assertEqual(read_number(SCORE, b'{"score": -2}'), -2)

    def test_a_name_is_not_a_path(self):
        self.assertEqual(read_number({"field": "a.b"}, b'{"a.b": 1, "a": {"b": 2}}'), 1)

    def test_refusals_name_the_cause(self):
        for output, cause in (
            (b"", "empty"),
            (b"Traceback: boom\n", "boom"),
            (b'{"scores": 1, "time": 2}', "'scores', 'time'"),
            (b'{"inner": {"score": 1}}', "'inner'"),
            (b'log\n[{"score": 1}]', "expected an object"),
            (b"1.5", "expected an object"),
            (b'{"score": NaN}', "finite"),
            (b'{"score": -Infinity}', "finite"),
            (b'{"score": 1e999}', "finite"),
            (b'{"score": true}', "not a number"),
            (b'{"score": null}', "not a number"),
            (b'{"score": "1.5"}', "not a number"),
            (b'{"score": [1.5]}', "not a number"),
            (b'{"score": ' + b"9" * 400 + b"}", "400 characters"),
            (b'{"score": 0.' + b"0" * 397 + b"1}", "400 characters"),
            (b'{"score": 1, "score": 1}', "twice"),
            (b'{"score": 1}\n{"score": 1}\n', "two answers"),
            (b'{"score": 1}{"score": 2}', "two answers"),
            (b'{"score": 1}\nunfinished line{"score": 2}\n', "two answers"),
            (b'{"score": 1}\n{"open": "{"score": 2}\n', "broken on line 2"),
            (b'{"score": nan}\n{"score": 1}\n', "broken on line 1"),
            (b'{"a": oops,\n "b": {"score": 1}}', "broken"),
            (b'{"score": 1.5', "broken"),
        ):
            with self.subTest(output=output[:60]):
                reason = self.refusal(SCORE, output)
                self.assertIn("field 'score'", reason)
                self.assertIn(cause, reason)

    def test_hostile_output_is_refused_briefly(self):
        # Quadratic work on a megabyte of any of these would stall the suite.
        for unit in (b"{", b"[", b'{"', b'{"a":', b'{"a"\n', b"{ ", b"[ ", b"\x1b[", b"\xff"):
            with self.subTest(unit=unit):
                self.refusal(SCORE, b"log\n" + unit * (2**20 // len(unit)))

    def test_any_number_survives_any_layout(self):
        rng = random.Random(1)
        logs = ["", "ok\n", "{x}\n", '{"step": 1}\n', "[1/3] {\n", "50%\r", '}"\n']
        for _ in range(300):
            value = rng.uniform(-1, 1) * 10.0 ** rng.randint(-300, 300)
            body = json.dumps(
                {"a": [{"score": 0}], "score": value}, indent=rng.choice([None, 0, 2])
            )
            output = "".join([*rng.choices(logs, k=3), body, "\n", *rng.choices(logs, k=3)])
            self.assertEqual(read_number(SCORE, output.encode()), value)


class Path(ReaderCase):
    DOCUMENT = json.dumps(
        {
            "runs": [{"n": "a]", "v": [1, 2]}, {"n": 8, "v": [10]}, {"n": "no values"}],
            "a.b": {"eval/loss": 4},
            "mixed": [1, None],
            "empty": [],
        }
    ).encode()

    def test_steps(self):
        for path, number in (
            ("runs[0].v[1]", 2),
            ("runs[-2].v[0]", 10),
            ("runs[*].v[*]", 2),
            ("runs[0].v", 1.5),
            ("runs[n=8].v[0]", 10),
            ('runs[n="a]"].v[0]', 1),
            ('["a.b"].eval/loss', 4),
        ):
            with self.subTest(path=path):
                self.assertEqual(read_number({"path": path}, self.DOCUMENT), number)

    def test_a_list_at_the_top(self):
        output = b'[info] start\n{"n": "a"}\n[\n {"n": "a", "v": 3}\n]\n'
        self.assertEqual(read_number({"path": "[n=a].v"}, output), 3)

    def test_refusals_show_what_was_there(self):
        for path, there in (
            ("run[0]", "'runs', 'a.b'"),
            ("runs[3]", "3 items"),
            ("runs[n=b]", "'a]', '8', 'no values'"),
            ("runs.v", "expected an object"),
            ("runs[0][0]", "expected a list"),
            ("mixed[*]", "'null', not a number"),
            ("empty[*]", "0 items"),
            ("empty", "not a number"),
        ):
            with self.subTest(path=path):
                reason = self.refusal({"path": path, "file": "{out}"}, self.DOCUMENT)
                self.assertIn(f"'{path}' in '{{out}}'", reason)
                self.assertIn(there, reason)

    def test_a_repeated_key_on_the_way_is_refused(self):
        self.refusal({"path": "a.b"}, b'{"a": {"b": 1}, "a": {"b": 2}}')
        self.refusal({"path": "a[n=x].v"}, b'{"a": [{"n": "y", "n": "x", "v": 1}]}')

    def test_median(self):
        rng = random.Random(2)
        for size in range(1, 30):
            values = [rng.uniform(-9, 9) for _ in range(size)]
            output = json.dumps({"v": values}).encode()
            self.assertEqual(read_number({"path": "v[*]"}, output), statistics.median(values))
        self.assertEqual(read_number({"path": "v"}, b'{"v": [1.5e308, 1.5e308]}'), 1.5e308)

    def test_malformed_paths(self):
        for path in (
            "",
            "a.",
            "a..b",
            "a[",
            "a[]",
            "a[x]",
            "a[0]b",
            "a[n=[1]",
            "$.a",
            "a[?(@.n=1)]",
        ):
            with self.subTest(path=path), self.assertRaises(ValueError):
                parse_path(path)


class Pattern(ReaderCase):
    def test_forms(self):
        for pattern, output, number in (
            (r"bench:\s+(\S+) ns/iter", b"test a ... bench:  7,845 ns/iter (+/- 1,2)\n", 7845),
            (r"^n (\S+)", b"n 1,234,567.5\n", 1234567.5),
            (r"^METRIC name=(\S+)$", b"METRIC other=2\r\nMETRIC name=1.5\r\n", 1.5),
            (r"^val_bpb:\s+(\S+)", b"step 1\rstep 2\rval_bpb:   0.997900\n", 0.9979),
            (r"^loss (\S+)", b"\xef\xbb\xbf\x1b[1mloss\x1b[0m -1.5E-3\x1b[K\n", -0.0015),
            (r"^(\d+),", b"12,345\n", 12),
            (r"^t:(.*)", b"t:  .5 \n", 0.5),
        ):
            with self.subTest(output=output):
                self.assertEqual(read_number({"pattern": pattern}, output), number)

    def test_refusals(self):
        for pattern, output, cause in (
            (r"^t (\S+)", b"time 1\n", "'time 1'"),
            (r"^t (\S+)", b"t 1\rt 1\n", "two lines"),
            (r"^t (\S+)", b"t 1 " + b"." * 1000, "over 1000 characters"),
            (r"^t\s+(\S+)", b"t\n1\n", "no line"),
            (r"^t(?: (\d))?", b"t\n", "no part"),
            (r"^t (\S+)", b"t " + b"9" * 400, "400 characters"),
            (r"^t (\S+)", b"t 1e999", "finite"),
            *(
                (r"^t (\S*)", f"t {text}".encode(), "not a finite number")
                for text in ("", "nan", "inf", "1,5", "0,997", "1.234,5", "3x", "\u0663")
            ),
        ):
            with self.subTest(output=output[:40]):
                self.assertIn(cause, self.refusal({"pattern": pattern}, output))

    def test_part_of_a_number_is_never_read(self):
        for pattern, output in (
            (r"(\d+) ns", b"0.25 ns"),
            (r"(\d+) ns", b"7,845 ns"),
            (r".*(\d+) ns", b"845 ns"),
            (r"t (\d+)", b"t 7,845"),
            (r"t (\d+)", b"t 7.5"),
            (r"t ([\d.]+)", b"t 1.5e-05"),
            (r"([\d.]+)$", b"t 1.5e-05"),
            (r"([\d.]+)$", b"t -1.5"),
        ):
            with self.subTest(pattern=pattern, output=output):
                self.assertIn("only part", self.refusal({"pattern": pattern}, output))


class Text(ReaderCase):
    def test_layout_does_not_count(self):
        self.assertEqual(
            read_text(as_reader(SCORE), b'{"score": {"b": [1, null], "a": "\\u00e9"}, "t": 1}'),
            read_text(
                as_reader(SCORE), 'log\n{"t":2,"score":{"a":"\u00e9",\n"b":[1,null]}}'.encode()
            ),
        )

    def test_every_difference_in_value_counts(self):
        values = [b"1", b'"1"', b"true", b"[1]", b"1.00000000000000000001", b"1e999", b"2e999"]
        values += [b"9" * 5000, b"9" * 4999 + b"8", b'"\xff"', b'"\xfe"', b"[1,2]", b"[2,1]"]
        texts = {read_text(as_reader(SCORE), b'{"score": %s}' % value).encode() for value in values}
        self.assertEqual(len(texts), len(values))

    def test_several_values_are_all_kept(self):
        self.assertEqual(read_text(Reader(path="v[*]"), b'{"v": [1, 2.50, "x"]}'), '1,2.50,"x"')

    def test_pattern(self):
        self.assertEqual(read_text(Reader(pattern="^sum (.*)"), b"t 1\nsum 0af3\r\n"), "0af3")

    def test_refusals(self):
        self.refusal(SCORE, b'{"other": 1}', read_text)
        self.refusal(SCORE, b'{"score": {"a": 1, "a": 2}}', read_text)
        self.refusal(SCORE, b'{"score": ' + b"[" * 10**5 + b"]" * 10**5 + b"}", read_text)


class Damage(ReaderCase):
    def test_damaged_output_gives_a_number_or_a_refusal(self):
        rng = random.Random(3)
        readers = [SCORE, {"path": "r[n=a].v[*]"}, {"pattern": r"^t ?(.*)"}]
        for _ in range(1000):
            output = bytearray(b't 1,234\n{"score": 1.5, "r": [{"n": "a", "v": [1, 2]}]}\n')
            for _ in range(rng.randint(1, 3)):
                output[rng.randrange(len(output))] = rng.choice(b'{}[]",:.-e0 \n\r\x1b\xff\\')
            for reader in readers:
                try:
                    self.assertIsInstance(read_number(reader, bytes(output)), float)
                except Stop as stop:
                    self.assertEqual(stop.code, "bad_metric")
