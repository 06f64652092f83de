"""The checks of `verify`. They read the state directory alone, and run nothing.

It holds each file to its checksum, each patch to its tree, each sample to its log, each rule to the
frozen contract and each verdict to its samples. It also checks that no series went on past a clear
verdict, that a winner passed every stage, and that each round had the right control and was
charged. Only a head pins a record's `reason`, `note` and counts of lines. An open round's logs have
no checksum yet, and an output with a masked value is not read again.

A state directory of a released format must open in every later version, and tests/fixtures/ holds
some of each. As `verify` repeats the runner's work, the format takes in all that it repeats:

- the logs' first and last lines, and the size limits of text patches;
- what each reader makes of an output;
- the rules of scope and `change_policy`, and the lines that a diff counts as changed;
- which rounds are charged, and how `state.json` is derived;
- each verdict method, and the fields of a rule.

To change one of these, give the new form a new method name or format number, and keep the old.
"""
