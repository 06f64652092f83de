"""An agent pays for every byte, so a reply is cut to size. The record has it whole."""

import json
from collections.abc import Iterator
from typing import Any

from improvement.base.errors import Json

LIMIT, STATUS_LIMIT = 1000, 2000
FOR_PEOPLE = "for_people"  # lines that stand in for fields on a terminal, and are no part of JSON

_LIMITS = {"failure": 4000, "problems": 4000, "recent": STATUS_LIMIT, "started": STATUS_LIMIT}
_NAMED = ("members", "guards")  # name to gain, with the most telling first
_EXACT = ("code", "head", "parent_head", "fingerprint")
# In turn: the names kept, the bytes that a text keeps, and the list whose last items then go.
_STAGES = ((3, 260, ""), (1, 90, "problems"), (1, 30, "cautions"))


def clip(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 3] + "..."


def encode(reply: Json) -> str:
    """ASCII, so that no locale and no odd file name can break it."""
    return json.dumps({k: v for k, v in reply.items() if k != FOR_PEOPLE}, allow_nan=False)


def size(reply: Json) -> int:
    return len(encode(reply)) + 1


def fit(whole: Json) -> Json:
    reply: Json = json.loads(encode(whole))
    limit = max(_LIMITS.get(key, LIMIT) for key in reply)
    for names, length, spare in _STAGES:
        while size(reply) >= limit:
            if not (_drop_a_name(reply, names) or _shorten_the_longest(reply, length)):
                if not reply.get(spare):
                    break
                del reply[spare][-1]
    return reply


def _drop_a_name(reply: Json, kept: int) -> bool:
    longest = max(_named(reply), key=len, default={})
    return len(longest) > kept and bool(longest.popitem())


def _shorten_the_longest(reply: Json, length: int) -> bool:
    texts = [holder[key] for holder, key in _places(reply) if key not in _EXACT]
    texts += [name for gains in _named(reply) for name in gains]
    texts = [text for text in texts if isinstance(text, str) and len(text) > 6]
    longest = max(texts, key=lambda text: len(json.dumps(text)), default="")
    if len(json.dumps(longest)) < length:
        return False
    keep = len(longest) * 9 // 20 - 2
    short = f"{longest[:keep]}...{longest[-keep:]}"
    for holder, key in _places(reply):
        if holder[key] == longest and key not in _EXACT:
            holder[key] = longest[-2 * keep :] if key == "output" else short
    for gains in _named(reply):
        before = list(gains.items())
        gains.clear()
        for name, gain in before:  # of two that now look alike, the first stays
            gains.setdefault(short if name == longest else name, gain)
    return True


def _named(reply: Json) -> list[Json]:
    found = (holder[key] for holder, key in _places(reply) if key in _NAMED)
    return [gains for gains in found if isinstance(gains, dict)]


def _places(holder: Any) -> Iterator[tuple[Any, Any]]:
    for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
        yield holder, key
        if isinstance(value, dict | list):
            yield from _places(value)
