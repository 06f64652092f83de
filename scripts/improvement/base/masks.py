"""Finding the values of `env.pass` in text, however they are spelt, and masking them.

In a log, each spelling of each piece of a value has a mask of its own. So two outputs are equal
with their masks only if they were equal without, and a reader can be given the output unmasked.
"""

import html
import json
import os
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from urllib.parse import quote, unquote

# Masking a value as short as "0" would spoil every log, and it is no secret.
SHORTEST = 6
MARK = b"***masked-"
_MASK = rb"\*\*\*masked-[a-j]+\*\*\*"
_PART = 8  # characters; a long token is also masked by parts, as tools shorten and wrap it
# In a URL or a connection string, which programs take apart.
_PASSWORD = r"(?i)://[^/:@\s]*:([^/\s]+)@|(?:password|pwd|secret|token|key)=([^&;\s]+)"
_LONGEST_SPELLING = 64  # bytes, of one character
_PLAIN_WORD = 11  # letters; a value such as "release" turns up in honest code


class _Piece:
    """Letters and digits are never escaped, so they tell cheaply where a piece cannot be."""

    def __init__(self, text: str) -> None:
        self.text, self.plain = text, os.fsencode(text)
        self.runs = sorted(re.findall(rb"[A-Za-z0-9]+", self.plain), key=len, reverse=True)
        kept = sum(map(len, self.runs))
        self.reach = kept + (len(text) - kept) * _LONGEST_SPELLING

    @cached_property
    def pattern(self) -> bytes:
        """In atomic steps: backslashes can be divided in many ways, and one is enough."""
        steps = re.findall(r"[^A-Za-z0-9]+[A-Za-z0-9]*", self.text)
        start = re.sub(r"(?s)[^A-Za-z0-9].*", "", self.text).encode()
        return start + b"".join(b"(?>%s)" % b"".join(map(_spellings, step)) for step in steps)


class Secrets:
    def __init__(self, values: Iterable[str]) -> None:
        self._values = sorted(value for value in values if len(value) >= SHORTEST)
        lines = {line for value in self._values for line in _lines(value)}
        self._telling = _pieces(t for t in lines if len(t) > _PLAIN_WORD or not t.isalpha())
        self._pieces = _pieces(lines.union(*map(_parts, lines)))
        self.reach = max([len(MARK), *(piece.reach for piece in self._pieces)])
        # A plain spelling has the same mask in every round, so the control's output stays valid.
        plain = [MARK, *(piece.plain for piece in self._pieces)]
        self._masks = {text: _mask(number) for number, text in enumerate(plain)}

    def __bool__(self) -> bool:
        return bool(self._pieces)

    def hide(self, text: str) -> str:
        """For a note, a reason or a reply, where nothing is compared: every mask is `***`."""
        if not self:
            return text
        data = text.encode("utf-8", "surrogatepass")
        return _search(self._pieces, data, _MASK).sub(b"***", data).decode("utf-8", "surrogatepass")

    def mask(self, data: bytes, keep: int = 0) -> tuple[bytes, bytes]:
        """The masked start of `data`, and the rest: at most `keep` bytes, which more may follow."""
        if not self:
            return data, b""
        done, at, cut = [], 0, max(0, len(data) - keep)
        for found in _search(self._pieces, data, re.escape(MARK)).finditer(data):
            if found.start() >= cut:
                break
            if found[0] not in self._masks:
                self._masks[found[0]] = _mask(int.from_bytes(os.urandom(6)))
            done += [data[at : found.start()], self._masks[found[0]]]
            at = found.end()
        cut = max(at, cut)
        return b"".join(done) + data[at:cut], data[cut:]

    def unmask(self, data: bytes) -> bytes:
        """Undoes `mask`. The result is for reading numbers from, and must not be kept."""
        if not self or MARK not in data:
            return data
        texts = {mask: text for text, mask in self._masks.items()}
        return re.sub(_MASK, lambda found: texts.get(found[0], found[0]), data)

    def held_by(self, chunks: Iterable[bytes]) -> set[str]:
        """The values, and lines of values, that a file gives away."""
        found, data = set(), b""
        for chunk in chunks if self._telling else ():
            data = data[-self.reach :] + chunk
            found |= {p.text for p in _possible(self._telling, data) if re.search(p.pattern, data)}
        return found


def _lines(value: str) -> Iterator[str]:
    """Each line that is worth masking; and the whole, unless its lines leave nothing of it."""
    lines = [line.strip() for line in value.splitlines()]
    lines = [line for line in lines if line and not re.fullmatch(r"-----[A-Z ]+-----", line)]
    yield from (line for line in lines if len(line) >= SHORTEST)
    if any(len(line) < SHORTEST for line in lines):
        yield value.strip() if len(value.strip()) >= SHORTEST else value


def _parts(line: str) -> Iterator[str]:
    for password in map("".join, re.findall(_PASSWORD, line)):
        yield from (text for text in (password, unquote(password)) if len(text) >= SHORTEST)
    for token in re.findall(rf"[A-Za-z0-9]{{{2 * _PART},}}", line):
        yield from re.findall(rf".{{{_PART}}}(?:.{{,{_PART - 1}}}$)?", token)


def _pieces(texts: Iterable[str]) -> list[_Piece]:
    return [_Piece(text) for text in sorted(texts, key=lambda text: (-len(text), text))]


def _possible(pieces: list[_Piece], data: bytes) -> Iterator[_Piece]:
    return (piece for piece in pieces if all(run in data for run in piece.runs))


def _search(pieces: list[_Piece], data: bytes, first: bytes) -> re.Pattern[bytes]:
    return re.compile(b"|".join([first, *(piece.pattern for piece in _possible(pieces, data))]))


def _spellings(character: str) -> bytes:
    """As Python, JSON, C, URLs, HTML and shells write it, once or twice over, or a name has it."""
    raw, code = os.fsencode(character), ord(character)
    if raw.isalnum():
        return raw
    escaped = {
        *(json.dumps(character)[1:-1], ascii(character)[1:-1], html.escape(character)),
        *(f"\\u{code:04x}", f"\\u{{{code:x}}}", f"&#{code};", quote(quote(raw, ""), "")),
        *("".join(form % byte for byte in raw) for form in ("%%%02x", "\\x%02x", "\\%03o")),
        *{" ": ["+"], "'": ["'\"'\"'", "'\\''"], "\n": ["\r\n"]}.get(character, []),
        *("_-" if character.isascii() else ""),
    }
    forms = sorted({raw, *map(os.fsencode, escaped)}, key=lambda form: (-len(form), form))
    either = b"|".join(re.escape(form).replace(rb"\\", rb"\\{1,4}") for form in forms)
    return rb"(?i:%s|\\{1,3}%s)" % (either, re.escape(raw))


def _mask(number: int) -> bytes:
    """It has no digit, which a reader or a tolerance could take for a number."""
    return MARK + bytes(ord("a") + int(digit) for digit in str(number)) + b"***"


NO_SECRETS = Secrets([])
