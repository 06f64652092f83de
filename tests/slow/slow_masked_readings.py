"""Masking a passed value alters no reading, and hides no wrong answer."""

import json

from tests.evidence import contents
from tests.support import CONTRACT, CampaignTest, python, work

LOAD = "import json, os, sys; sys.path[0] = 'src'; import work; env = os.environ; "


def printing(*expressions):
    return python("-c", LOAD + "; ".join(f"print({each})" for each in expressions))


class Readings(CampaignTest):
    def begin(self, values, **contract):
        self.env |= values
        self.init(env={"pass": list(values)}, **contract)

    def expect_sound_without(self, *words):
        self.expect(self.ask("verify"), "ok", "masked")
        self.expect(self.ask("report", "--out", self.root / "report.md"), "ok")
        kept = b"".join(contents(self.state).values()) + (self.root / "report.md").read_bytes()
        self.assertEqual([word for word in words if word.encode() in kept], [])

    def test_a_value_in_the_number_the_key_or_another_field(self):
        result = "{'imagenet_cost': work.COST * 10**5 + 7, 'pin': int(env['PIN'])}"
        argv = printing(f"json.dumps({result})")
        values = {"SIZE": "100000", "SET": "imagenet", "PIN": "9081726354091"}
        self.begin(values, benchmark={"argv": argv, "metric": "imagenet_cost"})
        reply = self.expect(self.evaluate(work(10)), "gain_proven")
        medians = self.record(1)["medians"]
        self.assertEqual(medians, {"control": 10_000_007, "candidate": 1_000_007}, reply)
        self.expect_sound_without(values["PIN"])

    def test_values_that_name_members(self):
        argv = printing("'load_' + env['A'], work.COST", "'load_' + env['B'], 2 * work.COST")
        metric = {"pattern": r"^(?P<name>\S+) (?P<value>\d+)"}
        values = {"A": "GHJK-LMNP-QRST", "B": "TSRQ-PNML-KJHG"}
        self.begin(values, benchmark={"argv": argv, "metric": metric})
        for cost in (50, 20):
            reply = self.expect(self.evaluate(work(cost)), "gain_proven")
            self.assertEqual(set(reply["members"]), {"load_***", "load_***'"})
        self.expect_sound_without("GHJK", "KJHG")

    def test_a_refusal_quotes_no_part_of_a_value(self):
        argv = printing("json.dumps({'cost': eval(str(work.COST))})")
        self.begin({"TOKEN": "-".join(["GHJK"] * 40)}, benchmark={"argv": argv})
        reply = self.expect(self.evaluate(work("\"env['TOKEN']\"")), "bad_metric")
        self.assertNotIn("GHJK", json.dumps(reply))
        self.expect_sound_without("GHJK")

    def test_a_gate_is_read_through_the_masks(self):
        gate = {
            "name": "g",
            "argv": printing("'imagenet:', work.ANSWER * 10**5, 'passed', 0.1 + work.COST / 1e12"),
            "expect_stdout": "^imagenet: 42",
            "passes": r"(\d+) passed",
            "same_output": True,
            "tolerance": 1e-6,
        }
        self.begin({"SET": "imagenet", "SIZE": "200000", "DIGITS": "000001"}, gates=[gate])
        self.expect(self.evaluate(work(50, 41)), "gate_failed")
        self.expect(self.evaluate(work(50)), "gain_proven")
        self.assertEqual(self.record(2)["checks"][-1]["passes"], 4_200_000)
        self.expect_sound_without()

    def test_another_value_or_a_mask_is_not_the_controls_answer(self):
        answer = "eval(getattr(work, 'SAYS', 'env[\"A\"]'))"
        gate = {"name": "g", "argv": printing(answer), "same_output": True}
        argv = printing(f"json.dumps({{'cost': work.COST, 'answer': {answer}}})")
        for name, contract in {
            "gate": {"gates": [gate, *CONTRACT["gates"]]},
            "benchmark": {"benchmark": {"argv": argv, "same_output": "answer"}},
        }.items():
            self.state = self.root / name
            self.begin({"A": "GHJK-LMNP", "B": "TSRQ-PNML"}, **contract)
            for says in ("env['B']", "env['A'].replace('-', '_')", "'***'", "'***masked-b***'"):
                self.expect(self.evaluate(work(50, extra=f"SAYS = {says!r}")), "output_differs")
            self.expect(self.evaluate(work(50)), "gain_proven")
            self.expect(self.ask("verify"), "ok")

    def test_an_escaped_value_that_both_sides_print_is_no_difference_in_a_later_round(self):
        gate = {"name": "g", "argv": printing("repr(env['A'])"), "same_output": True}
        self.begin({"A": "GHJK\\LMNP"}, gates=[gate])
        for cost in (80, 50):
            self.expect(self.evaluate(work(cost)), "gain_proven")
