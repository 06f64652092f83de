"""A SCRIPTED assessor: it counts shared words, and stands where an agent would.

An assessor reads {"objective", "issue"} on its input and prints {"score", "reason"}. The score is
from 0 to 10, and 0 drops the issue.
"""

import json
import re
import sys


def words(text):
    return set(re.findall(r"[a-z]{4,}", text.lower()))


brief = json.load(sys.stdin)
shared = words(brief["objective"]) & words("{title} {body}".format(**brief["issue"]))
reason = f"scripted: it has {len(shared)} of the objective's words"
print(json.dumps({"score": min(len(shared), 10), "reason": reason}))
