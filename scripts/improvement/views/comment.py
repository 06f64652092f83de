"""The reply of `compare` as a comment on a pull request. Its first line is the answer."""

from improvement.base.errors import Json
from improvement.views import markdown
from improvement.views.size import FOR_PEOPLE, clip
from improvement.views.words import count

_TABLE_ROOM = 40_000  # GitHub takes 65,536 characters


def render(reply: Json, names: list[str], command: str) -> str:
    own = reply.get(FOR_PEOPLE, {})
    refusal = "rejected" if reply["status"] == "rejected" else "no answer"
    answer = own.get("headline", f"{refusal} ({reply['code'].replace('_', ' ')})").capitalize()
    parts = [f"**{answer}:** {markdown.prose(reply['reason'])}\n\n"]
    parts += (markdown.figures(table, _TABLE_ROOM) for table in own.get("tables", []))
    if (failure := reply.get("failure")) and failure["output"]:
        parts.append(markdown.block(failure["output"]))
    base, head = (markdown.code(clip(name, 200)) for name in names)
    pairs = f", in {count(reply['pairs'], 'pair')} of runs" if "pairs" in reply else ""
    lines = [f"HEAD is {head}, and BASE is {base}"]
    lines += [f"The benchmark is {markdown.code(clip(command, 300))}{pairs}"]
    for label, key in (("Note", "differences"), ("Caution", "cautions")):
        lines += (f"**{label}:** {markdown.plain(clip(each, 500))}" for each in reply.get(key, []))
    return "".join(parts + [f"- {line}\n" for line in lines])
