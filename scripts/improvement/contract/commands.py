"""The shapes of what runs: token arrays, named commands and environment variables."""

import re
import shlex
from itertools import pairwise
from typing import Any

from improvement.base.errors import Json
from improvement.contract.problems import Problems, Wrong, below, show
from improvement.contract.shapes import (
    COMMENT_KEYS,
    INVALID,
    Key,
    Shape,
    array,
    check,
    either,
    is_comment,
    record,
    refined,
)
from improvement.contract.values import no_controls, text

MAX_TOKEN = 2**16
VARIABLE_NAME = r"^[^=\s]+$"
_OPERATOR = r"&&?|\|[|&]?|;|<|[12&]?>>?(?:&[12]|/dev/null)?"
# These join their arguments into a script, or have such operators of their own.
_READ_OPERATORS = {"cmd", "powershell", "pwsh", "wsl", "ssh", "expr", "test", "[", "tr"}
_SEPARATOR_OPTION = r"-[dtsF]|--?[\w-]*(?:sep|delim)[\w-]*"


def _token(value: str) -> str:
    # A script given to `-c` may hold tabs and line breaks; what looks like a path may not.
    if re.fullmatch(r"[\w.:/\\=-]*[\w.:][\t\n\r][\w./\\\t\n\r-]*[\w/\\]", value[:300]):
        no_controls(value)
    return no_controls(value, r"[\x08\x0c]")


def words_of(command: str) -> list[str]:
    """As a shell would split it; none if a quote is left open."""
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    lexer.escape = "" if re.search(r"\\\w", command) else "\\"  # Keeps Windows paths whole.
    try:
        return list(lexer)
    except ValueError:
        return []


def tokens_of(command: str) -> list[str]:
    """The `argv` that does what this shell string does."""
    unquoted = re.sub(r"""'[^']*'|"[^"$`]*\"""", "", command)
    if re.search(r"[|&;<>$`*\n]|^\s*\w+=", unquoted):
        return ["sh", "-c", command]
    return words_of(command)


def _shell_string(command: str) -> Wrong:
    if len(command) > 400 or not words_of(command):
        return Wrong('a command is a list of tokens, not a string; write it like ["make", "test"]')
    tokens = show(tokens_of(command), 500)
    return Wrong(f"a command is a list of tokens, not a shell string; write {tokens}")


_TOKEN = refined(text("a string, in quotes", 0, MAX_TOKEN), _token)
_TOKENS = array(
    _TOKEN,
    'a list of tokens, like ["make", "test"]',
    least=1,
)


def _shell_operator(tokens: list[str]) -> str | None:
    """The first token that only a shell would act on, and that its program does not expect."""
    programs = [re.split(r"[/\\]", token)[-1].lower().removesuffix(".exe") for token in tokens]
    if programs[0] in _READ_OPERATORS:
        return None
    for before, token in pairwise(tokens):
        if re.fullmatch(r"-[a-z]*c", before) and re.search(r"\$\{?[0-9@*]", token):
            break  # a script that takes the rest as its arguments
        ends_exec = token == ";" and {"find", "fd", "fdfind"}.intersection(programs)
        is_value = token in (";", "|") and re.fullmatch(_SEPARATOR_OPTION, before)
        if re.fullmatch(_OPERATOR, token) and not (ends_exec or is_value):
            return token
    return None


def _argv(value: Any, where: str, problems: Problems) -> Any:
    if isinstance(value, str):
        raise _shell_string(value)
    tokens = _TOKENS.clean(value, where, problems)
    if tokens is not INVALID:
        if not tokens[0].strip():
            raise Wrong("the first token is empty; name the program there")
        # A path such as "C:/Program Files/tool.exe" is one token; "make test" is two.
        if len(tokens) == 1 and re.match(r"[^\s/\\]+\s+\S", tokens[0]):
            raise _shell_string(tokens[0])
        if operator := _shell_operator(tokens):
            script = " ".join(t if re.fullmatch(_OPERATOR, t) else shlex.quote(t) for t in tokens)
            raise Wrong(
                f"no shell reads {show(operator)}, so {show(tokens[0])} would get it as an argument"
                f"; write separate commands, or {show(['sh', '-c', script], 300)}"
            )
    return tokens


ARGV = _TOKENS._replace(types=(list, str), clean=_argv)
NAME = text("a name", most=200)


def unique_names(items: list[Json]) -> list[Json]:
    names = [item["name"] for item in items if "name" in item]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise Wrong(f"the name {show(repeated[0])} is used twice; give each its own")
    return items


def commands(keys: dict[str, Key], least: int) -> Shape:
    """A list of named commands, or an object from name to command; the result is the list."""
    command = record({"name": Key(NAME, "Names the command in replies and logs."), **keys})
    expected = 'a list like [{"name": "tests", "argv": ["make", "test"]}]'
    listed = refined(array(command, expected, least), unique_names)
    unnamed = record(keys)

    def clean(value: Json, where: str, problems: Problems) -> Any:
        if "argv" in value:
            raise Wrong(f"found one command; write {expected}")
        found = []
        for name, body in value.items():
            if not is_comment(name):
                at = below(where, name)
                body = body if isinstance(body, dict) else {"argv": body}
                named = {"name": check(NAME, name, at, problems)}
                found.append(named | unnamed.clean(body, at, problems))
        return found or listed.clean([], where, problems)

    schema = {
        "type": "object",
        "minProperties": least,
        "patternProperties": COMMENT_KEYS,
        "additionalProperties": {"anyOf": [ARGV.schema, unnamed.schema]},
    }
    return either(listed, Shape("", (dict,), schema, clean))._replace(expected=expected)


def _variable(name: str) -> str:
    if not re.fullmatch(VARIABLE_NAME, name):
        raise Wrong(f'{show(name)} is not the name of a variable; write it with no "=" or space')
    return name


VARIABLE = refined(text("the name of a variable"), _variable, pattern=VARIABLE_NAME)
_COMMENT = r"^(_.*[a-z]|\$schema$)"  # _JAVA_OPTIONS is a variable; _note is not.


def _variables(value: Json, where: str, problems: Problems) -> Json:
    return {
        check(VARIABLE, name, where, problems): check(_TOKEN, item, below(where, name), problems)
        for name, item in value.items()
        if not re.match(_COMMENT, name)
    }


VARIABLES = Shape(
    'an object like {"NAME": "value"}',
    (dict,),
    {
        "type": "object",
        "patternProperties": {_COMMENT: True},
        "additionalProperties": _TOKEN.schema,
    },
    _variables,
)
