"""For each test runner, the `passes` pattern that counts the tests that passed."""

PYTEST = r"\b(\d+) passed\b.* in [\d.]+ ?s"
UNITTEST = r"(?:^| \.\.\. )ok$"  # with -v
CARGO = r"^test result: ok\. (\d+) passed"
GO = r"^\s*--- PASS: "  # with -v
CTEST = r"\bTest +#\d+: .* Passed\b"
JAVASCRIPT = "|".join(
    (
        r"^[#\u2139] pass +(\d+)",  # node and tape
        r"^\s*Tests:? .*?\b(\d+) passed",  # vitest and Jest
        r"^\s*(\d+) (?:passing|tests? passed)",  # mocha and ava
        r"^\s*Passed: +(\d+)",  # uvu
    )
)
GOOGLETEST = r"^\[  PASSED  \] (\d+) test"
AUTOMAKE = r"^# PASS: +(\d+)"
TAP = r"(?i)^\s*ok \d+\b(?!.*# *(?:skip|todo))"

PASSES = (PYTEST, CARGO, GO, CTEST, JAVASCRIPT, GOOGLETEST, AUTOMAKE, TAP, UNITTEST)
