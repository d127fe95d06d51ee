"""Calls of a logger, which do nothing while their level is off. Otherwise the row is replayed."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from firesteel.columns.column import Array
from firesteel.compiler.dispatch import known
from firesteel.compiler.effects import Effect
from firesteel.compiler.ir import I1
from firesteel.compiler.tables import function
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import NONE, Const, Unsupported, Value


def _log(level: int, t: Trace, logger: Value, message: Value, /, *arguments: Value, **options: Value) -> None:
    if type(own := logger.known) not in (logging.Logger, logging.RootLogger):
        raise Unsupported("a call of this logger")

    if own.isEnabledFor(level):
        raise Unsupported(f"logging at the level {logging.getLevelName(level)}, which is on")
    t.replay_if(t.array(lambda: np.array([own.isEnabledFor(level)])).load(I1))


def _log_to_root(level: int, t: Trace, message: Value, /, *arguments: Value, **options: Value) -> None:
    _log(level, t, Const(logging.root), message)
    if t.source is None:
        raise Unsupported("logging in a reducer")
    t.once(_Configured, lambda: _Configured(t)).count.set(1)


class _Configured(Effect):
    """The module's own functions give the root logger a handler, even while their level is off."""

    def after(self, arguments: Array, functions: Sequence[Any]) -> None:
        if arguments[self.index]:
            logging.basicConfig()


for _name, _level in {"debug": logging.DEBUG, "info": logging.INFO}.items():
    function(getattr(logging.Logger, _name), splits=False)(partial(_log, _level))
    function(getattr(logging, _name), splits=False)(partial(_log_to_root, _level))
function(logging.getLogger)(lambda t, name=NONE: Const(logging.getLogger(known(name, "a logger's name"))))
