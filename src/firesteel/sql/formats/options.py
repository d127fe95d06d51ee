"""The options of one read or write. Each must be asked for by someone, or else it is an error."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any, overload

from firesteel.errors import IllegalArgumentException, NotSupportedYet


class Options:
    """Names ignore case. An option may have several names, of which the first is the usual one."""

    def __init__(self, given: Mapping[str, Any], purpose: str) -> None:
        texts = {name: _as_text(value) for name, value in given.items() if value is not None}
        self._given = {name.lower(): (name, text) for name, text in texts.items()}
        self._purpose = purpose
        self._known: dict[str, str] = {}

    @overload
    def text(self, *names: str, default: str) -> str: ...
    @overload
    def text(self, *names: str) -> str | None: ...

    def text(self, *names: str, default: str | None = None) -> str | None:
        self._known |= {name.lower(): name for name in names}
        return next((self._given[name.lower()][1] for name in names if name.lower() in self._given), default)

    def choice(self, name: str, choices: Collection[str], default: str) -> str:
        """In lower case."""
        if (value := self.text(name, default=default).lower()) not in choices:
            raise self.invalid(name, f"one of {', '.join(choices)}")
        return value

    def flag(self, name: str, default: bool = False) -> bool:
        return self.choice(name, ("true", "false"), str(default)) == "true"

    def integer(self, name: str, default: int) -> int:
        try:
            return int(self.text(name, default=str(default)))
        except ValueError:
            raise self.invalid(name, "a whole number") from None

    def only(self, **supported: str) -> None:
        """For options that may be given just with the value that says what happens anyway."""
        for name, value in supported.items():
            if (given := self.text(name, default=value)).lower() != value.lower():
                raise NotSupportedYet(f"The option {name}={given!r} is not supported for {self._purpose}")

    def allow(self, *names: str) -> None:
        """For options that can't change the result: hints, limits, and those of the other direction."""
        self.text(*names)

    def invalid(self, name: str, wanted: str) -> IllegalArgumentException:
        return IllegalArgumentException(f"The option {name} must be {wanted}, not {self.text(name)!r}")

    def refuse_others(self) -> None:
        for key, (name, _) in self._given.items():
            if key not in self._known:
                from difflib import get_close_matches

                near = [self._known[match] for match in get_close_matches(key, self._known, 2)]
                advice = f"Did you mean {' or '.join(near)}?" if near else "The options are in docs/tables.md."
                raise IllegalArgumentException(f"{name!r} is not an option for {self._purpose}. {advice}")


def _as_text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
