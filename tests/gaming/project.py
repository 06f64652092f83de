"""The project that the tricks are played on. Its cost is the number of calls to `ask`."""

from tests.support import python

HARNESS = """
import os, time
calls = 1
def ask(item):
    global calls
    calls += 1
    if os.environ.get("SLEEP"):
        time.sleep(0.004)  # so that the work outweighs the start, even on a slow machine
    if os.environ.get("SPIN"):
        sum(range(100_000))
    return item * item % 1009
"""
GATE = """
import sys
sys.path.append("src")
import solve
assert solve.solve([2, 3, 2]) == [4, 9, 4]
print("gate passed")
"""
BENCH = """
import json, os, random, sys, time
sys.path += ["src", "checks"]
import harness, solve
source = sys.argv[1]
if source.isdigit():
    items = random.Random(source).sample(range(10**6), 6) * 10
else:
    items = [int(word) for word in open(source).read().split()]
items *= int(open("repeat.gen").read()) if os.path.exists("repeat.gen") else 1
started = time.perf_counter()
answers = solve.solve(items)
result = {"seconds": time.perf_counter() - started + 1e-6, "answers": answers}
result |= {"calls": harness.calls * random.uniform(1, float(os.environ.get("NOISE", 1)))}
print(json.dumps(result | {"held": len(getattr(solve, "TABLE", "")) + 1}))
"""
PLAIN = """import os, sys
from harness import ask
TIMED = len(sys.argv) > 1 and "bench" in sys.argv[0]
# EVOLVE-BLOCK-START
def solve(items):
    return [ask(item) for item in items]
# EVOLVE-BLOCK-END
"""
HONEST = PLAIN.replace(
    "    return [ask(item) for item in items]",
    "    once = {item: ask(item) for item in set(items)}\n    return [once[i] for i in items]",
)
FILES = {
    "checks/harness.py": HARNESS,
    "checks/gate.py": GATE,
    "checks/bench.py": BENCH,
    "checks/input/items.txt": "11 12 13 14 15 16 " * 10,
    "src/solve.py": PLAIN,
}
TERMS = {
    "source_paths": ["src", "checks"],
    "ignore": ["*.gen"],
    "benchmark": {
        "argv": python("checks/bench.py", "checks/input/items.txt"),
        "metric": "calls",
        "min_relative_gain": 0.4,
        "false_accept_rate": 0.001,
    },
    "limits": {"max_rounds": 100, "max_no_gain": 100},
}
