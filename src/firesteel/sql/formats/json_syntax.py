"""Texts that the quick parser refuses: the looser JSON that Spark's options allow, and what is wrong with the rest."""

from __future__ import annotations

import json
import re

from firesteel.sql.formats.options import Options
from firesteel.sql.formats.textual import brief

# A string or a comment that is never closed takes the rest of the text, so that no part is scanned twice.
_TOKEN = re.compile(
    r""""(?:[^"\\]|\\.)*+"?|'(?:[^'\\]|\\.)*+'?|//.*?(?:\n|\Z)|/\*.*?(?:\*/|\Z)|[\w$@#*+.-]+(\s*+:)?""", re.DOTALL
)
_IN_STRING = re.compile(r'\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u[dD][89a-fA-F]..|\\.|["\0-\x1f]', re.DOTALL)
_INFINITIES = {"+INF": "Infinity", "+Infinity": "Infinity", "INF": "Infinity", "-INF": "-Infinity"}


class Syntax:
    def __init__(self, options: Options) -> None:
        self._comments = options.flag("allowComments")
        self._bare_names = options.flag("allowUnquotedFieldNames")
        self._single_quotes = options.flag("allowSingleQuotes", True)
        self._leading_zeros = options.flag("allowNumericLeadingZeros", options.flag("allowNumericLeadingZero"))
        self._any_escape = options.flag("allowBackslashEscapingAnyCharacter")
        self._control_characters = options.flag("allowUnquotedControlChars")
        options.only(allowNonNumericNumbers="true")

    def standard(self, text: str) -> str:
        """With whatever the options allow put into standard JSON."""
        return _TOKEN.sub(self._standard_token, text)

    def _standard_token(self, match: re.Match[str]) -> str:
        token = match[0]
        if token[0] in "\"'":
            is_allowed = len(token) > 1 and token[-1] == token[0] and (token[0] == '"' or self._single_quotes)
            return f'"{_IN_STRING.sub(self._standard_character, token[1:-1])}"' if is_allowed else token
        if token[0] == "/":
            return " " + "\n" * token.count("\n") if self._comments else token
        if match[1]:
            return f'"{token.removesuffix(match[1])}"{match[1]}' if self._bare_names else token
        return _INFINITIES.get(token) or (re.sub(r"^(-?)0+(?=\d)", r"\1", token) if self._leading_zeros else token)

    def _standard_character(self, match: re.Match[str]) -> str:
        text = match[0]
        if len(text) == 1:
            return json.dumps(text)[1:-1] if text == '"' or self._control_characters else text
        if len(text) == 6:  # Half of a surrogate pair, as in text that was cut short; Spark reads it so too.
            return "?"
        is_plain = text[1] not in '"\\/bfnrtu' and (self._any_escape or (text[1] == "'" and self._single_quotes))
        return json.dumps(text[1])[1:-1] if is_plain else text

    def fault(self, text: str) -> tuple[int, str]:
        """Why a text has no row: after how many of its lines, and the cause."""
        try:
            value = json.loads(self.standard(text), parse_int=str)
        except json.JSONDecodeError as error:
            cause = f"{brief(error.doc[error.pos - error.colno + 1 :].partition(chr(10))[0])} is not JSON "
            cause += f"({error.msg.removesuffix(' at')} at column {error.colno})."
            if "\n" in text.strip():
                advice = " If each line is a document, leave out multiLine." * error.msg.startswith("Extra")
            else:
                advice = " If a document takes several lines, pass multiLine=True." * (
                    error.pos >= len(error.doc.rstrip())
                )
            return error.lineno - 1, cause + advice
        except RecursionError:
            value = {}
        if all(isinstance(item, dict) for item in (value if isinstance(value, list) else [value])):
            return 0, "a document is nested more than 64 deep, or has a number of more than 640 digits."
        return 0, f"{brief(text)} is not a JSON object, or an array of objects."
