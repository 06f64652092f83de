"""A SCRIPTED reranker: it prefers an issue with an example, and stands where an agent would.

A reranker reads {"objective", "issues"} on its input, each issue with its "score" and "reason". It
prints the numbers of those that are worth a campaign, best first.
"""

import json
import sys

issues = sorted(json.load(sys.stdin)["issues"], key=lambda issue: "`" not in issue["body"])
print(json.dumps([issue["number"] for issue in issues]))
