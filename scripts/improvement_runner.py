#!/usr/bin/env python3
"""The referee for agents that optimise code: arguments, dispatch, replies and exit codes."""

import sys

# Older Pythons must get as far as this, so the rest of the file keeps to the syntax of 3.6.
if sys.version_info < (3, 11):  # noqa: UP036
    sys.exit(
        f"improvement-runner needs Python 3.11 or later, and this is {sys.version.split()[0]}; "
        "run it with a newer one, such as python3.11, or install it with `uv tool`"
    )

try:
    import argparse
    import gc
    import os
    from importlib import import_module
    from typing import Any, NoReturn

    if __name__ == "__main__" and sys.flags.safe_path:  # python -I leaves this folder out
        sys.path.insert(0, os.path.dirname(os.path.abspath(__file__)))

    from improvement.base import identity, interrupts
    from improvement.base.errors import Json, Stop, as_stop
    from improvement.views import progress, replies, size, text
except KeyboardInterrupt:
    sys.exit(130)

# A flag's metavar (None for a switch) and help.
FLAGS = {
    "contract": ("FILE", "the contract, as JSON"),
    "baseline": ("DIR", "the checkout to improve on"),
    "state": ("DIR", "the campaign's state directory"),
    "parent": ("DIR", "the campaign to go on with; a --baseline beside it makes a rebase"),
    "candidate": ("DIR", "the changed checkout; the baseline's own, if you edit in place"),
    "note": ("TEXT", "what this candidate tries, for the record"),
    "author": ("NAME", "who made it, for the record"),
    "retry": (None, "spend a round on a tree that has had one"),
    "round": ("N", "the round's number"),
    "head": ("SHA256", "a head kept elsewhere, to expose a rollback or rewrite"),
    "against": ("N|DIR", "the round or checkout that the patch starts from, not the baseline"),
    "patch": ("FILE", "write a patch, for git apply"),
    "tree": ("DIR", "a whole tree"),
    "with-holdout": (None, "put holdout.paths in the tree too; keep that one from the agent"),
    "out": ("FILE", "the file to write, which must be new"),
    "gates-only": (None, "check scope, build and gates, and measure nothing"),
    "benchmark": ("COMMAND", "the command to time, quoted as for a shell"),
    "allow": ("PATH", "a file or folder that candidates may change; repeat it for more"),
    "fix": (None, "rewrite the contract with the cures that are found, and try it again"),
    "claim": ("GAIN", "be strict, and exit with 0 only if this gain is proven; 0.15 is 15%%"),
    "max-loss": ("LOSS", "the loss that still counts as the same (default: 0.05)"),
    "json": (None, "print JSON on a terminal too"),
}
TYPES = {"N": int, "TEXT": str, "NAME": str, "GAIN": float, "LOSS": float}
# What a command does, its arguments (POSITIONAL, [optional], one|other) and an example.
COMMANDS = {
    "compare": (
        "is HEAD better than BASE, the same or worse? Each is a folder or a Git revision",
        "BASE HEAD benchmark|contract [claim] [max-loss] [state] [out]",
        "main HEAD --benchmark 'python3 bench.py' --out ../comment.md",
    ),
    "template": (
        "write a starter contract for a project",
        "baseline out [benchmark] [allow]",
        "--baseline . --out ../contract.json --benchmark './app input.txt' --allow src",
    ),
    "calibrate": (
        "try a contract before freezing it: does it work, and how noisy is it?",
        "contract baseline [fix]",
        "--contract ../contract.json --baseline . --fix",
    ),
    "init": (
        "freeze a contract and a baseline, or go on from an earlier campaign",
        "[contract] [baseline] state [parent]",
        "--contract ../contract.json --baseline . --state ../state",
    ),
    "screen": (
        "look at a candidate off the record",
        "state candidate [gates-only]",
        "--state ../state --candidate . --gates-only",
    ),
    "evaluate": (
        "spend one round on a candidate",
        "state candidate [note] [author] [retry]",
        "--state ../state --candidate . --note 'cache the parsed grammar'",
    ),
    "status": (
        "show the budget, the incumbent and recent rounds, or one round",
        "state [round]",
        "--state ../state --round 3",
    ),
    "verify": (
        "rehash the evidence and recompute every verdict",
        "state [head]",
        "--state ../state",
    ),
    "recheck": (
        "measure the incumbent, or a tree that it was merged into, afresh",
        "state [tree]",
        "--state ../state --tree ../main",
    ),
    "export": (
        "write the incumbent, or any round, as a patch or a tree",
        "state [round] [against] patch|tree [with-holdout]",
        "--state ../state --patch ../winner.patch",
    ),
    "report": (
        "write the campaign as one .html or .md file",
        "state out",
        "--state ../state --out ../report.html",
    ),
}


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        layout = argparse.RawDescriptionHelpFormatter
        super().__init__(formatter_class=layout, allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise Stop("usage", f"{message}; see `{self.prog} --help`")


def parse(arguments: list[str]) -> tuple[str, Json]:
    name = next((word for word in arguments if word != "--json"), "")
    if name not in COMMANDS:
        listing = "".join(f"\n  {command:11}{about[0]}" for command, about in COMMANDS.items())
        parser = Parser(
            prog="improvement-runner",
            description="The referee for agents that optimise code.",
            epilog=f"commands, each with its own --help:{listing}",
        )
        parser.add_argument("--version", action="store_true", help="the version and fingerprint")
        parser.add_argument("command", choices=COMMANDS, metavar="COMMAND")
        parser.parse_args([name] if name else [])
    purpose, flags, example = COMMANDS[name]
    prog = f"improvement-runner {name}"
    parser = Parser(prog=prog, description=purpose, epilog=f"example:\n  {prog} {example}")
    for spec in (*flags.split(), "[json]"):
        if spec.isupper():
            parser.add_argument(spec.lower(), metavar=spec, type=_path)
            continue
        group = parser.add_mutually_exclusive_group(required=True) if "|" in spec else parser
        for flag in spec.strip("[]").split("|"):
            metavar, about = FLAGS[flag]
            options: Json = {"action": "store_true"}
            if metavar:
                options = {"metavar": metavar, "required": flag == spec}
                options["type"] = TYPES.get(metavar, _path)
                options["action"] = "append" if flag == "allow" else "store"
            group.add_argument(f"--{flag}", help=about, **options)
    position = arguments.index(name)
    return name, vars(parser.parse_args(arguments[:position] + arguments[position + 1 :]))


def _path(word: str) -> str:
    if not word:  # an unset shell variable must not come to mean the current directory
        raise argparse.ArgumentTypeError("is empty")
    if word == "-":
        raise argparse.ArgumentTypeError("takes a path, and no standard stream")
    return word


def answer(arguments: list[str]) -> tuple[Json, int]:
    try:
        try:
            interrupts.install()
            if set(arguments) - {"--json"} == {"--version"}:
                runner = identity.describe()
                return {"status": "ok"} | {
                    key: runner[key] for key in ("version", "fingerprint")
                }, 0
            name, options = parse(arguments)
            del options["json"]
            reply: Json = import_module(f"improvement.commands.{name}").run(**options)
        finally:
            interrupts.hold()
    except (Exception, KeyboardInterrupt) as error:
        reply = replies.of_stop(as_stop(error))
        return reply, 130 if interrupts.by_ctrl_c() else 2 if reply["code"] == "usage" else 1
    if interrupts.by_ctrl_c():
        return reply, 130
    done = reply["status"] in ("accepted", "ready", "ok") or name == "status"
    return reply, 0 if done and reply.get("code") not in ("gone", "inconclusive") else 1


def main() -> NoReturn:
    gc.set_threshold(100_000)  # next to nothing here makes cycles, and looking for them costs
    spares = [os.open(os.devnull, os.O_RDONLY) for _ in range(3)]
    for spare in spares:  # a closed standard stream stays filled, or a pipe would land on it
        if spare > 2:
            os.close(spare)
    reply, exit_code = answer(sys.argv[1:])
    progress.clear()
    if sys.stdout and sys.stdout.isatty() and "--json" not in sys.argv:
        sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
        output = text.render(reply)
    else:
        sys.stdout.reconfigure(newline="\n")  # type: ignore[union-attr]
        output = size.encode(size.fit(reply))
    try:
        print(output, flush=True)
    finally:
        os._exit(exit_code)  # nothing is left to flush, and freeing a large manifest takes time


if __name__ == "__main__":
    main()
