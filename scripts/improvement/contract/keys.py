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
TOLERANCE = Key(
    number(0, 0.5),
    "The relative difference that same_output allows between two numbers, if either "
    "has a decimal point or an exponent. Whole numbers and all other text stay exact.",
    0,
)

STEP = {
    "argv": Key(
        ARGV,
        "The command, as tokens that no shell reads. It must exit with 0. {python} "
        "becomes the interpreter that ran init, which must outlive the campaign; {out} a "
        "fresh file's path; and {seed} a fresh integer below 2^31, equal on both sides.",
    ),
    "expect_stdout": Key(
        REGEX,
        "A Python regular expression, searched for in the last 16 MiB of standard output. "
        "^ and $ match at every line.",
        None,
    ),
}

GATE = STEP | {
    "same_output": Key(
        BOOLEAN, "Standard output must equal the control's, with the same {seed}.", False
    ),
    "tolerance": TOLERANCE,
    "passes": Key(
        REGEX,
        "Counts the tests that passed, since a skipped test fails no gate. It is tried on "
        "each line of both output streams. The numbers in its groups are summed, and a "
        "line without one counts as one. The candidate must reach the control's total, "
        "which may not be zero, and may not skip more tests.",
        None,
    ),
    "fails_on_baseline": Key(
        BOOLEAN,
        "An acceptance test: it must fail on the baseline and pass on the candidate. It "
        "excludes same_output.",
        False,
    ),
}

BENCHMARK = {
    "argv": Key(ARGV, "The command that takes one sample."),
    "metric": Key(
        READER,
        "Where the number is. Text names a top-level field of the JSON object on standard "
        "output. Units of time and size are converted to the one that the baseline "
        "printed first, and any other change of unit is refused. Named values are a "
        "suite, of at most 10,000 members, which every sample must have alike.",
    ),
    "direction": DIRECTION,
    "focus": Key(
        array(text("a name, or a glob like parse*"), "a list of names or globs"),
        "The members of a suite whose geometric mean is the metric; by default all. Only "
        "* and ? are special, and each entry must match a member. Several members must "
        "all be positive.",
        [],
    ),
    "max_member_loss": Key(
        GAIN,
        "The most that any member of a suite may lose, as a fraction, in focus or not, "
        "against the incumbent or the baseline. It applies to the estimate, so with noise "
        "of twice this bound some real wins stay inconclusive.",
        0.05,
    ),
    "min_relative_gain": Key(
        GAIN,
        "Least gain over the baseline, as a fraction of it. The metric must be positive.",
        None,
    ),
    "min_absolute_gain": Key(
        GAIN,
        "Least gain over the baseline, in the metric's units. The metric may be zero or "
        "negative, and the baseline must keep to one unit.",
        None,
    ),
    "min_step_gain": Key(
        GAIN,
        "Least gain over an incumbent. By default it is the minimum gain, capped at 0.01 "
        "if that is relative, and any gain at all where no samples vary.",
        None,
    ),
    "repeats": Key(PAIRS, "Least number of pairs."),
    "max_repeats": Key(
        PAIRS,
        "Most pairs; by default the larger of 40 and repeats. A larger value makes the "
        "runner slower to give up, and a smaller one lets a clear win end sooner.",
        None,
    ),
    "warmup": Key(
        number(0, 100_000, whole=True),
        "Pairs run first and not counted. On macOS, where a new program starts slowly, "
        "init may raise it to 1.",
        0,
    ),
    "false_accept_rate": Key(
        number(0, 0.5, above=True), "Bound on the chance that noise wins in a campaign.", 0.05
    ),
    "noise": Key(
        choice("any", "normal"),
        "With any, the proof is a sign test, which assumes nothing. With normal, it is a "
        "t test, which needs fewer pairs, and one run can turn a candidate away. That "
        "suits exact metrics and scores of training, and never times.",
        "any",
    ),
    "same_output": Key(
        either(BOOLEAN, OUTPUT_READER),
        "What must be equal on both sides of every pair: standard output, or all that a "
        "reader selects. In JSON, key order and spacing do not count. The pattern "
        "^(?!took )(.*) compares everything but a timing.",
        False,
    ),
    "tolerance": TOLERANCE,
    "max_ratio": Key(
        number(1, HUGE, above=True),
        "A result or a member that is more than this many times better than the control "
        "is implausible. With 10, a cost of 2 may fall to 0.2, a cost of -2 to -20, and a "
        "score of 2 or -2 may rise to 20. A control of 0 sets no bound.",
        None,
    ),
    "exclusive": Key(
        either(BOOLEAN, NAME),
        "This user's runners on one host take turns to measure, and the wait is not "
        "charged. Text names the resource, such as gpu0. Where /tmp cannot be written, it "
        "holds only among runners with the same TMPDIR.",
        True,
    ),
}

HOLDOUT = {name: key._replace(default=None) for name, key in BENCHMARK.items()} | {
    "paths": Key(
        paths(),
        "Absent during every other stage. They may lie outside source_paths, hold no "
        "allowed path, and need run_in to be copy. Build products in their place are "
        "absent during the holdout.",
        [],
    ),
}

GUARD = {
    "name": Key(NAME, "Names the guard in replies."),
    "metric": Key(
        READER, "Another reading of the benchmark's samples. A suite must hold in each member."
    ),
    "direction": DIRECTION,
    "max_relative_loss": Key(
        GAIN,
        "Most loss against the baseline, as a fraction of it. The typical pair must be "
        "proven within it, unless its readings do not vary.",
        None,
    ),
    "limit": Key(
        number(-HUGE, HUGE),
        "The worst value allowed in any sample of the candidate's, warm-up included, in "
        "the unit that the baseline prints. In the holdout it applies if the baseline's "
        "first sample there keeps it.",
        None,
    ),
}

SOAK = {
    "soak_seconds": Key(
        number(0, 10**9),
        "A would-be winner runs on until it has 60 samples, or the round has measured for "
        "this long. That takes at most a quarter of the campaign's remaining time.",
        10,
    )
}

LIMITS = {
    "max_rounds": Key(
        ROUNDS,
        "Most rounds in the campaign. A duplicate or a failure of the control is not "
        "counted, nor is another error before the first whole pair.",
    ),
    "max_no_gain": Key(ROUNDS, "Unsuccessful rounds in a row that end the campaign."),
    "wall_seconds": Key(SECONDS, "Total time spent in rounds. Time between rounds is free."),
    "command_seconds": Key(SECONDS, "Timeout of each command."),
    "output_bytes": Key(number(1, 10**12, whole=True), "Output cap of each command."),
}

ENV = {
    "set": Key(
        VARIABLES,
        "Variables with fixed values. They override the runner's own. _JAVA_OPTIONS is a "
        "variable, but _note, with its lower-case letters, is a comment.",
        {},
    ),
    "pass": Key(
        array(VARIABLE, "a list of names"),
        "Secrets, read afresh by each command of the runner. A value of 6 or more "
        "characters is masked in logs, notes and replies, even if escaped or wrapped, but "
        "not if encoded as in Base64 or printed other than as UTF-8. verify cannot read a "
        "masked output again, so give settings in set. A candidate that adds a value to a "
        "file is refused, but one that the baseline holds is stored.",
        [],
    ),
}

CHANGE_POLICY = {
    "max_files": Key(COUNT, "Most files changed against the baseline.", None),
    "max_lines": Key(COUNT, "Most lines added plus removed, against the baseline.", None),
    "denied_patterns": Key(
        array(REGEX, "a list of patterns"),
        "No added line may match. These stop only what is spelt out on one line.",
        [],
    ),
    "editable_regions": Key(
        BOOLEAN,
        "Only lines between EVOLVE-BLOCK-START and EVOLVE-BLOCK-END may change. No marker "
        "moves, and no file is added or deleted.",
        False,
    ),
}

REVIEW = {
    "argv": Key(
        ARGV,
        "Only exit 0 approves, and the end of its output is recorded. It reads one JSON "
        "object: objective, diff (against the baseline), unreadable (files that the diff "
        "cannot show) and results (gain, interval, pairs, medians, gain_over_baseline, "
        "note and holdout).",
    )
}

SANDBOX = {
    "enabled": Key(BOOLEAN, "Confine commands as far as the system allows.", True),
    "require": Key(
        choice("process", "landlock", "namespaces"), "The weakest tier to accept.", "process"
    ),
    "network": Key(BOOLEAN, "Let commands reach the network.", False),
    "writable": Key(
        array(ANY_PATH, "a list of paths"),
        "Paths that commands may write. An absolute or ~/ path, such as a compiler's "
        "cache, is made if missing and never reset. A path in the tree is still "
        "fingerprinted, and is restored after each command.",
        [],
    ),
}

MINIMUMS = ("min_relative_gain", "min_absolute_gain")
BOUNDS = ("max_relative_loss", "limit")
GUARDS = array(record(GUARD, oneOf=exactly_one(*BOUNDS)), "a list of guards")

CONTRACT = record(
    {
        "schema_version": Key(choice(1), "The version of this format."),
        "objective": Key(text("one concrete goal, as text"), "One concrete goal."),
        "source_paths": Key(
            paths(1),
            "The files and folders that are fingerprinted and that commands see: at most "
            "500,000 files and 8 GiB. A link must be relative, and stay within these and "
            "shared_paths.",
        ),
        "allowed_changes": Key(
            paths(1),
            "What a candidate may change. A path need not exist yet. A new file that would "
            "stand in for fixed code or settings, such as conftest.py, pyproject.toml or a "
            "module named like a standard one, must be named itself. One that the baseline "
            "has is an ordinary file, so protect it. To let candidates change what Git "
            "ignores, name it here.",
        ),
        "protected_paths": Key(paths(), "What must not change; beats allowed_changes."),
        "shared_paths": Key(
            paths(),
            "Large read-only inputs in the baseline checkout: fingerprinted, and neither "
            "copied nor stored. They hold no allowed or protected path. A folder with links "
            "back to the sources, as npm workspaces have, needs the namespaces tier; "
            "elsewhere, name it in source_paths.",
            [],
        ),
        "ignore": Key(
            array(IGNORE_PATTERN, "a list of patterns"),
            "Gitignore patterns for what is neither fingerprinted nor copied. They add to "
            ".git, bytecode, tools' caches, editors' litter, untracked credential files, and "
            "what Git ignores outside protected_paths and the holdout. !pattern brings back "
            "any but the first two, and so does naming a path in another key. Git's rules are "
            "frozen at init, so keep a new secret outside allowed_changes. An ignored file "
            "that commands do see is not stored, so it must stay unchanged in the baseline "
            "checkout.",
            [],
        ),
        "run_in": Key(
            choice("copy", "checkout"),
            "Where commands run. With checkout, they run in the checkouts themselves: no "
            "build is clean, they see files outside the scope, and ignored files that they "
            "write stay. The baseline cannot then be edited in place, the incumbent's "
            "checkout must be kept unchanged, and nobody without those checkouts can recheck.",
            "copy",
        ),
        "env": Key(
            record(ENV),
            "Additions to the commands' environment. That has PATH, the locale, thread counts "
            "and the homes of toolchains as they were at init, but no flags such as CFLAGS "
            "and no PYTHONPATH. Temporary and cache folders are private to each side. "
            "CUDA_VISIBLE_DEVICES and its kin are read afresh in each round.",
            {},
        ),
        "build": Key(
            commands(STEP, least=0),
            "Commands whose products the gates and every sample start from. A checked-in file "
            "may be remade only to the same bytes. Python bytecode is kept only if every "
            "unprotected module under each changeable top folder was compiled. With no build, "
            "a candidate keeps the paths that the control's gates wrote too, but no cache or "
            "bytecode.",
            [],
        ),
        "gates": Key(
            commands(GATE, least=1),
            "Commands that a correct candidate passes. They run in order, and on the control "
            "once for as long as its workspace lasts.",
        ),
        "benchmark": Key(
            record(BENCHMARK | SOAK, oneOf=exactly_one(*MINIMUMS)), "What is measured."
        ),
        "guards": Key(
            refined(GUARDS, unique_names),
            "Readings that must not get worse. recheck applies them all, and screen those "
            "with a limit.",
            [],
        ),
        "holdout": Key(
            record(HOLDOUT),
            "A second benchmark, for would-be winners only. Replies say only pass or fail. It "
            "inherits the keys of benchmark that it omits, but with a minimum of its own it "
            "inherits neither minimum nor min_step_gain.",
            None,
        ),
        "change_policy": Key(
            record(CHANGE_POLICY),
            "Limits on the change itself. A rule about lines refuses a change that it cannot "
            "read: a binary file, one over 8 MB or 500,000 lines, or an added line with an "
            "unusual line break.",
            {},
        ),
        "review": Key(
            record(REVIEW),
            "An independent reviewer, run last and outside the sandbox, in a copy of the "
            "baseline without the holdout.",
            None,
        ),
        "sandbox": Key(record(SANDBOX), "What commands may reach.", {}),
        "limits": Key(record(LIMITS), "The campaign's budget."),
    }
)
