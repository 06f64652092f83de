"""`calibrate --fix`, from the contract that `template` writes to the verdicts under it."""

import json

from tests.drafted import SLOW_TO_COMPILE, Drafted
from tests.outside import needs
from tests.support import linux_only, posix_only

# Shell scripts start ten times as fast as Python does.
SLOW, FAST = "solve() { sleep 0.03; echo $(($1 * 2)); }\n", "solve() { echo $(($1 * 2)); }\n"
PROJECT = {"src/lib.sh": SLOW, "tests/t.sh": ". src/lib.sh\ntest $(solve 1) = 2\n"}
TESTS = [{"name": "tests", "argv": ["sh", "tests/t.sh"]}]


@posix_only
class Scripts(Drafted):
    def script(self, text, files=PROJECT, **keys):
        self.template(files | {"bench.sh": f". src/lib.sh\n{text}\n"}, "sh bench.sh", **keys)

    def test_answers_are_compared_and_timings_are_not_even_with_no_tests(self):
        self.script('echo "result $(solve 80) in 0.$$ s"', {"src/lib.sh": SLOW})
        self.refused("--fix", "benchmark.same_output: set it to")
        self.fixed("benchmark.same_output: ")
        wrong = FAST.replace("* 2", "* 2 % 128")
        self.expect(self.evaluate({"src/lib.sh": wrong}), "output_differs")
        self.expect(self.ask("screen", "--candidate", self.candidate({"src/lib.sh": FAST})), "ok")

    def test_an_answer_whose_last_digits_vary_is_still_compared(self):
        self.script('echo "sum $(solve 80).0000000000$$"; echo "took 0.$(date +%N)"', gates=TESTS)
        self.fixed()
        wrong = FAST.replace("* 2", "* 2 % 128")
        self.expect(self.evaluate({"src/lib.sh": wrong}), "output_differs")

    def test_a_line_that_varies_only_between_the_sides_is_learned_from_a_pair(self):
        build = {"stamp": ["sh", "-c", "date +%s%N > stamp"]}
        self.script('solve 80; echo "built $(cat stamp)"', gates=TESTS, build=build)
        self.fixed("benchmark.same_output: ")
        self.assertIn("built", self.contract["benchmark"]["same_output"]["pattern"])

    def test_timings_alone_are_no_gate(self):
        self.script('solve 1 > /dev/null; echo "took 0.$$"', {"src/lib.sh": SLOW})
        self.expect(self.calibrate("--fix"), "cannot_accept", "put in `gates` a command")

    def test_metric_lines_give_the_metric_a_guard_and_keep_the_answer(self):
        lines = (
            "solve 4\necho METRIC size_bytes=$(wc -c < src/lib.sh)\necho METRIC errors=${bad:-0}"
        )
        self.script(lines, PROJECT | {"src/lib.sh": FAST + "# unused\n" * 9}, gates=TESTS)
        self.refused("METRIC", "guards: add")
        self.assertEqual(self.fixed()["median"], len(FAST) + 81)
        self.expect(self.evaluate({"src/lib.sh": "solve() { echo 2; }"}), "output_differs")
        self.expect(self.evaluate({"src/lib.sh": FAST + "bad=1"}), "guard")
        self.expect(self.evaluate({"src/lib.sh": FAST}), "gain_proven")

    def test_a_name_that_tells_no_direction_is_not_guessed_at(self):
        self.script("echo METRIC score=$(solve 4)", gates=TESTS)
        self.expect(self.calibrate("--fix"), "cannot_accept", "METRIC score", "benchmark.direction")

    def test_a_count_may_reach_zero(self):
        files = PROJECT | {"src/lib.sh": FAST + "# TODO\n" * 3}
        self.script("echo METRIC warnings=$(grep -c TODO src/lib.sh)", files, gates=TESTS)
        self.fixed("can reach 0")
        self.assertEqual(self.expect(self.evaluate({"src/lib.sh": FAST}), "gain_proven")["gain"], 3)

    def test_a_training_log_is_read_unless_the_objective_is_ones_own(self):
        log = 'for i in $(seq $steps); do echo "step $i: loss 0.$((9 - i))"; done'
        self.script(log, PROJECT | {"src/lib.sh": FAST + "steps=2"}, gates=TESTS)
        starter = self.contract
        self.file.write_text(json.dumps(starter | {"objective": "Train faster"}))
        self.expect(self.calibrate("--fix"), "ok")
        self.assertIn("measure", self.contract["benchmark"]["metric"])
        self.file.write_text(json.dumps(starter))
        self.assertEqual(self.fixed("logs a loss")["median"], 0.7)
        self.expect(self.evaluate({"src/lib.sh": FAST + "steps=5"}), "gain_proven")

    def test_two_tools_at_once_are_left_to_the_user(self):
        self.script("echo 'Mean +- std dev: 5 us'; echo '9 loops, best of 5: 1 usec per loop'")
        self.expect(self.calibrate("--fix"), "cannot_accept", "pyperf, timeit", "benchmark.metric")


@posix_only
class ByHand(Drafted):
    def by_hand(self, files, command='echo "{\\"cost\\": $cost}"', benchmark=(), **keys):
        terms = {"argv": ["sh", "bench.sh", "{seed}"], "metric": "cost"} | dict(benchmark)
        files = PROJECT | {"src/lib.sh": FAST + "cost=500", "src/other": ""} | files
        self.template(files | {"bench.sh": f". src/lib.sh\n{command}\n"}, "sh bench.sh")
        contract = self.contract | {"gates": {"_why": "kept", "tests": TESTS[0]["argv"]}} | keys
        contract["benchmark"] |= {"same_output": False} | terms
        self.file.write_text(json.dumps(contract | {"_note": "mine"}))

    def test_a_sound_contract_is_not_rewritten(self):
        self.by_hand({}, benchmark={"noise": "normal"})
        before = self.file.read_bytes()
        self.assertNotIn("fixed", self.fixed())
        self.assertEqual(self.file.read_bytes(), before)

    def test_what_commands_write_is_ignored_or_restored_and_tests_are_counted(self):
        tests = "mkdir tests/out; echo > tests/out/a; echo > log.9$$99; echo 1 > tests/fixture\n"
        tests += 'test -n "$skip" || echo ok 1\necho ok 2\n'
        files = {"tests/t.sh": "set -e\n" + PROJECT["tests/t.sh"] + tests, "tests/fixture": "1\n"}
        self.by_hand(files, 'echo > result.txt; echo "{\\"cost\\": $cost}"')
        self.refused("sandbox.writable: add", "tests/fixture")
        self.fixed("gates.0.passes")
        self.assertEqual(self.contract["ignore"], ["/log.*", "/tests/out/", "/result.txt"])
        self.assertEqual(self.contract["sandbox"], {"writable": ["tests/fixture"]})
        self.assertEqual(self.contract["_note"], "mine")
        self.expect(self.evaluate({"src/lib.sh": FAST + "cost=9 skip=1"}), "gate_failed")
        litter = {"tests/out/a": "", "log.123": "", "result.txt": ""}
        self.expect(self.evaluate({"src/lib.sh": FAST + "cost=99"} | litter), "gain_proven")

    def test_the_metric_is_not_compared_as_an_answer(self):
        command = 'echo "{\\"cost\\": $cost, \\"answer\\": $(solve 4)}"'
        self.by_hand({}, command, {"same_output": True})
        self.refused("benchmark.same_output")
        self.fixed()
        self.expect(self.evaluate({"src/lib.sh": "solve() { echo 2; }; cost=99"}), "output_differs")
        self.expect(self.evaluate({"src/lib.sh": FAST + "cost=99"}), "gain_proven")

    def test_the_baseline_is_built_once_for_all_tries_and_the_first_round(self):
        log = self.root / "outside/builds"
        build = {"count": ["sh", "-c", f"echo >> {log}; echo > made"]}
        self.by_hand({}, build=build, sandbox={"writable": [str(log.parent)]})
        self.fixed("ignore: ")
        self.assertEqual(log.read_text(), "\n" * 3, "the baseline, its copy and the spoiled one")
        self.expect(self.evaluate({"src/lib.sh": FAST + "cost=99"}), "gain_proven")
        built = [check["side"] for check in self.record(1)["checks"] if check["kind"] == "build"]
        self.assertEqual({*built}, {"candidate"})

    def test_noise_between_seeds_counts(self):
        self.by_hand({}, 'echo "{\\"cost\\": $((cost + $1 % 50))}"')
        reply = self.expect(self.calibrate(), "ok", "with {seed}")
        self.assertTrue(0.01 < reply["noise"] < 0.08 and reply["smallest_gain"] > 0.01, reply)

    @linux_only
    def test_a_driver_behind_a_script_is_protected_unless_the_tests_run_it_too(self):
        files = {"src/speed.sh": '. src/lib.sh; sleep 1; echo "{\\"cost\\": $cost}"'}
        files |= {"src/cli.sh": "sleep 1; true", "tests/t.sh": "sh src/cli.sh && . src/lib.sh"}
        self.by_hand(files, "sh src/cli.sh & sh src/speed.sh; wait")
        self.refused('protected_paths: add [\\"src/speed.sh\\"]')


@posix_only
@needs("make", "cc")
class Compiling(Drafted):
    def make(self, rules, command="make bench", **files):
        sources = {
            "src/lib.c": SLOW_TO_COMPILE + "int solve(int n) { return n * 2; }\n",
            "src/speed.c": "#include <stdio.h>\nint solve(int);\n"
            'int main() { printf("sum %d\\n", solve(5)); }\n',
            "Makefile": f"all:\nSOURCES = src/speed.c src/lib.c\n{rules}",
        }
        self.template(sources | files, command)

    def moved(self):
        """The build steps that were added, and the sample that is left."""
        self.refused("each sample compiles", "build: add")
        self.calibrate("--fix")
        contract = self.contract
        self.assertIn("src/speed.c", contract["protected_paths"])
        return [step["argv"] for step in contract["build"][1:]], contract["benchmark"]["argv"]

    def test_make_is_asked_for_the_program_that_the_sample_built(self):
        self.make("run: $(SOURCES)\n\t@cc -o $@ $^\nbench: run\n\t./run\n")
        self.assertEqual(self.moved(), ([["make", "run"]], ["make", "bench"]))

    @linux_only
    def test_a_rule_that_also_runs_it_is_never_a_build_step(self):
        self.make("bench: $(SOURCES)\n\tcc -o $@ $^\n\t./bench\n")
        steps = [["cc", "-o", "bench", "src/speed.c", "src/lib.c"]]
        self.assertEqual(self.moved(), (steps, ["./bench"]))

    @linux_only
    def test_compiling_that_leaves_no_file_is_seen_and_refused(self):
        script = 'cc -o "$TMPDIR/a" src/*.c && "$TMPDIR/a" && rm "$TMPDIR/a"'
        self.make("", "sh go.sh", **{"go.sh": script})
        self.expect(
            self.calibrate("--fix"), "cannot_accept", "each sample compiles", "`build` step"
        )
