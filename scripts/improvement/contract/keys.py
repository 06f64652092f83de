"""Every key of a contract, declared once: validation, defaults and the schema come from here."""

from improvement.contract.commands import ARGV, NAME, VARIABLE, VARIABLES, commands, unique_names
from improvement.contract.reader import OUTPUT_READER, READER
from improvement.contract.shapes import Key, array, either, exactly_one, record, refined
from improvement.contract.values import (
    ANY_PATH,
    BOOLEAN,
    IGNORE_PATTERN,
    REGEX,
    choice,
    number,
    paths,
    text,
)

HUGE = 1e30
DIRECTION = Key(choice("lower", "higher"), "Which way is better.")
GAIN = number(0, HUGE)
PAIRS = number(3, 100_000, whole=True)
ROUNDS = number(1, 100_000, whole=True)
SECONDS = number(0, 10**9, above=True)
COUNT = number(1, 10**9, whole=True)
TOLERANCE = Key(number(0, 0.5), "Relative difference that same_output allows in fractions.", 0)

STEP = {
    "argv": Key(ARGV, "The command; it must exit with 0."),
    "expect_stdout": Key(REGEX, "What standard output must match.", None),
}

GATE = STEP | {
    "same_output": Key(BOOLEAN, "Standard output must equal the control's.", False),
    "tolerance": TOLERANCE,
    "passes": Key(REGEX, "Counts the tests that passed; it must reach the control's.", None),
    "fails_on_baseline": Key(BOOLEAN, "Must fail on the baseline, pass on the candidate.", False),
}

BENCHMARK = {
    "argv": Key(ARGV, "The command that takes one sample."),
    "metric": Key(READER, "Where the number is."),
    "direction": DIRECTION,
    "focus": Key(
        array(text("a name, or a glob like parse*"), "a list of names or globs"),
        "The members of a suite whose geometric mean is the metric; by default all.",
        [],
    ),
    "max_member_loss": Key(GAIN, "Most loss of any member of a suite, as a fraction.", 0.05),
    "min_relative_gain": Key(GAIN, "Least gain over the baseline, as a fraction of it.", None),
    "min_absolute_gain": Key(GAIN, "Least gain over the baseline, in the metric's units.", None),
    "min_step_gain": Key(GAIN, "Least gain over an incumbent.", None),
    "repeats": Key(PAIRS, "Least number of pairs."),
    "max_repeats": Key(PAIRS, "Most pairs; by default the larger of 40 and repeats.", None),
    "warmup": Key(number(0, 100_000, whole=True), "Pairs run first and not counted.", 0),
    "false_accept_rate": Key(
        number(0, 0.5, above=True), "Bound on the chance that noise wins in a campaign.", 0.05
    ),
    "noise": Key(choice("any", "normal"), "What the test may assume about the noise.", "any"),
    "same_output": Key(either(BOOLEAN, OUTPUT_READER), "What must be equal in a pair.", False),
    "tolerance": TOLERANCE,
    "max_ratio": Key(number(1, HUGE, above=True), "More times better is implausible.", None),
    "exclusive": Key(either(BOOLEAN, NAME), "Take turns to measure, or name the resource.", True),
}

HOLDOUT = {name: key._replace(default=None) for name, key in BENCHMARK.items()} | {
    "paths": Key(paths(), "Absent during every other stage.", []),
}

GUARD = {
    "name": Key(NAME, "Names the guard in replies."),
    "metric": Key(READER, "Another reading of the benchmark's samples."),
    "direction": DIRECTION,
    "max_relative_loss": Key(GAIN, "Most loss against the baseline, as a fraction of it.", None),
    "limit": Key(number(-HUGE, HUGE), "The worst value allowed.", None),
}

SOAK = {"soak_seconds": Key(number(0, 10**9), "How long a would-be winner is run in all.", 10)}

LIMITS = {
    "max_rounds": Key(ROUNDS, "Most rounds in the campaign."),
    "max_no_gain": Key(ROUNDS, "Unsuccessful rounds in a row that end the campaign."),
    "wall_seconds": Key(SECONDS, "Total time spent in rounds."),
    "command_seconds": Key(SECONDS, "Timeout of each command."),
    "output_bytes": Key(number(1, 10**12, whole=True), "Output cap of each command."),
}

ENV = {
    "set": Key(VARIABLES, "Variables with fixed values.", {}),
    "pass": Key(array(VARIABLE, "a list of names"), "Variables passed on, never recorded.", []),
}

CHANGE_POLICY = {
    "max_files": Key(COUNT, "Most files changed against the baseline.", None),
    "max_lines": Key(COUNT, "Most lines changed against the baseline.", None),
    "denied_patterns": Key(array(REGEX, "a list of patterns"), "No added line may match.", []),
    "editable_regions": Key(BOOLEAN, "Only lines between EVOLVE-BLOCK markers may change.", False),
}

REVIEW = {"argv": Key(ARGV, "Gets the diff and the results as JSON; only exit 0 approves.")}

SANDBOX = {
    "enabled": Key(BOOLEAN, "Confine commands as far as the system allows.", True),
    "require": Key(choice("process", "landlock", "namespaces"), "The weakest tier.", "process"),
    "network": Key(BOOLEAN, "Let commands reach the network.", False),
    "writable": Key(array(ANY_PATH, "a list of paths"), "Paths that commands may write.", []),
}

MINIMUMS = ("min_relative_gain", "min_absolute_gain")
BOUNDS = ("max_relative_loss", "limit")
GUARDS = array(record(GUARD, oneOf=exactly_one(*BOUNDS)), "a list of guards")

CONTRACT = record(
    {
        "schema_version": Key(choice(1), "The version of this format."),
        "objective": Key(text("one concrete goal, as text"), "One concrete goal."),
        "source_paths": Key(paths(1), "The files and folders that make up the experiment."),
        "allowed_changes": Key(paths(1), "What a candidate may change."),
        "protected_paths": Key(paths(), "What must not change; beats allowed_changes."),
        "shared_paths": Key(paths(), "Large read-only inputs: fingerprinted, not copied.", []),
        "ignore": Key(
            array(IGNORE_PATTERN, "a list of patterns"), "Neither fingerprinted nor copied.", []
        ),
        "run_in": Key(choice("copy", "checkout"), "Where commands run.", "copy"),
        "env": Key(record(ENV), "Additions to the commands' environment.", {}),
        "build": Key(commands(STEP, least=0), "Commands run before the gates.", []),
        "gates": Key(commands(GATE, least=1), "Commands that a correct candidate passes."),
        "benchmark": Key(
            record(BENCHMARK | SOAK, oneOf=exactly_one(*MINIMUMS)), "What is measured."
        ),
        "guards": Key(refined(GUARDS, unique_names), "Readings that must not get worse.", []),
        "holdout": Key(record(HOLDOUT), "A second benchmark, for would-be winners only.", None),
        "change_policy": Key(record(CHANGE_POLICY), "Limits on the change itself.", {}),
        "review": Key(record(REVIEW), "An independent reviewer, run last.", None),
        "sandbox": Key(record(SANDBOX), "What commands may reach.", {}),
        "limits": Key(record(LIMITS), "The campaign's budget."),
    }
)
