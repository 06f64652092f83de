"""Masking the values of env.pass, as a pure function of bytes."""

import html
import json
import os
import random
import shlex
import string
import textwrap
import unittest
from urllib.parse import quote, quote_plus

from improvement.base.masks import MARK, Secrets

SPELLINGS = {
    "plain": str,
    "stripped": str.strip,
    "repr": repr,
    "repr twice": lambda value: repr(repr(value)),
    "ascii": ascii,
    "bytes": lambda value: repr(value.encode()),
    "JSON": json.dumps,
    "JSON in JSON": lambda value: json.dumps(json.dumps(value, ensure_ascii=False)),
    "PHP's JSON": lambda value: json.dumps(value).replace("/", "\\/"),
    "URL": lambda value: quote(value, ""),
    "URL twice": lambda value: quote(quote_plus(value).replace("+", "%20")),
    "form": quote_plus,
    "HTML": html.escape,
    "shell": shlex.quote,
    "bash": lambda value: "".join(c if c.isalnum() else "\\" + c for c in value),
    "lines": lambda value: "\n".join(f"> {line}" for line in value.splitlines()),
    "CRLF": lambda value: value.replace("\n", "\r\n"),
    "name": lambda value: value.strip().replace("/", "_").replace(" ", "-") + ".txt",
}


def made_up(rng):
    """Upper-case letters stand nowhere else in these tests' texts, beyond hexadecimal digits."""

    def line():
        words = ("".join(rng.choices("GHJKLMNPQRSTVWXYZ", k=rng.randint(2, 9))) for _ in range(3))
        return "".join(word + rng.choice([*string.punctuation, " ", "é", "😀"]) for word in words)

    return "\n".join(line() for _ in range(rng.choice((1, 1, 3)))) + rng.choice(("", "\n", " "))


def streamed(secrets, data, size):
    done, held = b"", b""
    for at in range(0, len(data), size):
        more, held = secrets.mask(held + data[at : at + size], secrets.reach)
        done += more
    return done + secrets.mask(held)[0]


@unittest.skipIf(os.fsencode("é") != "é".encode(), "needs a UTF-8 locale")
class Masks(unittest.TestCase):
    def test_no_spelling_shows_and_each_can_be_undone(self):
        rng = random.Random(1)
        for _ in range(40):
            value = made_up(rng)
            secrets = Secrets([value, made_up(rng)])
            for name, spell in SPELLINGS.items():
                with self.subTest(name, value=value):
                    text = f"before {spell(value)} after"
                    masked = streamed(secrets, text.encode(), rng.choice((1, 7, 1000)))
                    self.assertNotRegex(masked, rb"[G-Z]")
                    self.assertRegex(masked, rb"(?s)^before .* after$")
                    self.assertEqual(secrets.unmask(masked), text.encode())
                    self.assertNotRegex(secrets.hide(text), r"[G-Z]")
                    self.assertTrue(secrets.held_by([text[:12].encode(), text[12:].encode()]))

    def test_different_outputs_stay_different_however_they_arrive(self):
        rng = random.Random(2)
        secrets = Secrets(["first/secret", "other-secret", "123456"])
        words = [b"first/secret", b"first%2Fsecret", b"other-secret", b"123456", b"7", b"*", b"***"]
        words += [MARK, b"masked-", b"b***", *(secrets.mask(word)[0] for word in words[:4])]
        seen = {}
        for _ in range(3000):
            data = b"".join(rng.choices(words, k=rng.randint(1, 4)))
            masked = secrets.mask(data)[0]
            self.assertEqual(streamed(secrets, data, rng.randint(1, 9)), masked)
            self.assertEqual(seen.setdefault(masked, data), data)
            self.assertEqual(secrets.unmask(masked), data)

    def test_a_plain_value_has_the_same_mask_in_every_round(self):
        first, second = Secrets(["one-secret", "two-secret"]), Secrets(["two-secret", "one-secret"])
        first.mask(b"one_secret")
        self.assertEqual(first.mask(b"two-secret"), second.mask(b"two-secret"))

    def test_a_long_token_is_masked_when_it_is_shortened_or_wrapped(self):
        token = "tok_" + "".join(random.Random(3).choices("GHJKLMNPQRSTVWXYZ", k=60))
        for text in (f"{token[:30]}...{token[-20:]}", textwrap.fill(token, 25)):
            self.assertNotRegex(Secrets([token]).hide(text), r"[G-Z]{8}")

    def test_a_password_is_masked_when_it_is_taken_out_of_its_value(self):
        for value in ("db://app:GHJ%21KLM@db.invalid/prod", "host=db;Password=GHJ!KLM;user=app"):
            self.assertEqual(Secrets([value]).hide("app:GHJ!KLM@db"), "app:***@db")

    def test_a_value_of_short_lines_is_masked_whole(self):
        self.assertEqual(Secrets(["GHJ\nKLM\n"]).hide("a GHJ\nKLM b 'GHJ\\nKLM'"), "a *** b '***'")

    def test_what_is_no_secret_is_left_alone(self):
        text = b"0 1.5 ***masked-a*** -----BEGIN KEY----- release"
        self.assertEqual(Secrets(["0", "1.5"]).mask(text, 10), (text, b""))
        self.assertFalse(Secrets(["release", "-----BEGIN KEY-----\nGHJKLMNPQRST"]).held_by([text]))

    def test_many_backslashes_do_not_backtrack_without_end(self):
        value = "\\n".join(f"line{number}" for number in range(60))
        nearly = json.dumps(value).replace("nline59", "nx nline59")
        self.assertEqual(Secrets([value]).hide(f"{nearly} {value}"), f"{nearly} ***")
