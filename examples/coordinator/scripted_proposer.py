"""A SCRIPTED proposer: it plays fixed edits, and stands where your agent would.

A proposer reads {"objective", "history"} on its input, edits its working directory and prints a
note. Any exit but 0 says that it has nothing more to try. With --issues it also gets "issue", whose
text is a stranger's report, and no instruction.
"""

import json
import sys
from pathlib import Path

# A word of the objective, the note, and the text to replace with what.
SCRIPT = [
    (
        "steps",
        "let eval do the sum",
        "    total, digits",
        '    return eval(text.replace("h", "*3600+").replace("m", "*60+").replace("s", "+") + "0")'
        "\n    total, digits",
    ),
    (
        "steps",
        "match whole parts, not characters",
        """    total, digits = 0, ""
    for character in text:
        if character.isdigit():
            digits += character
        else:
            total += UNITS[character] * int(digits)
            digits = ""
""",
        """    import re

    total = 0
    for digits, unit in re.findall(r"(\\d*)(\\D)", text):
        total += UNITS[unit] * int(digits)
""",
    ),
    ("KeyError('d')", "add weeks", "UNITS = {", 'UNITS = {"w": 604800, '),
    ("KeyError('d')", "add days", "UNITS = {", 'UNITS = {"d": 86400, '),
]

brief, file = json.load(sys.stdin), Path("durations.py")
tried = {attempt["note"] for attempt in brief["history"]}
for word, note, old, new in SCRIPT:
    if word in brief["objective"] and f"scripted: {note}" not in tried:
        file.write_text(file.read_text().replace(old, new))
        print(f"scripted: {note}")
        sys.exit(0)
sys.exit(1)
