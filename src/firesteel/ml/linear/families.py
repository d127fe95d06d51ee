"""The distributions and links of generalized linear models."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from firesteel.columns.column import Array
from firesteel.errors import IllegalArgumentException
from firesteel.ml.param import Rule
from firesteel.ml.training import FINITE, NOT_NEGATIVE

_TINY, _HUGE = 1e-16, np.finfo(float).max
_POSITIVE = Rule("finite and positive", lambda values: (values > 0) & (values < np.inf))
_SHARE = Rule("from 0 to 1", lambda values: (values >= 0) & (values <= 1))


class Link(NamedTuple):
    """From a mean to a margin, the derivative of that, and the way back."""

    forward: Callable[[Any], Any]
    slope: Callable[[Any], Any]
    back: Callable[[Any], Any]


def _power(power: float) -> Link:
    if power == 0:
        return Link(np.log, np.reciprocal, np.exp)
    return Link(lambda mean: mean**power, lambda mean: power * mean ** (power - 1), lambda eta: eta ** (1 / power))


_LINKS = {
    "identity": _power(1),
    "log": _power(0),
    "inverse": _power(-1),
    "sqrt": _power(0.5),
    "logit": Link(special.logit, lambda mean: 1 / (mean * (1 - mean)), special.expit),
    "probit": Link(special.ndtri, lambda mean: np.sqrt(2 * np.pi) * np.exp(special.ndtri(mean) ** 2 / 2), special.ndtr),
    "cloglog": Link(
        lambda mean: np.log(-np.log1p(-mean)),
        lambda mean: 1 / ((mean - 1) * np.log1p(-mean)),
        lambda eta: -np.expm1(-np.exp(eta)),
    ),
}


class Family(NamedTuple):
    """`deviance` is of labels and means; `likelihood` is a logarithm, and also takes weights and the dispersion."""

    links: tuple[str, ...]
    labels: Rule
    means: tuple[float, float]
    variance: Callable[[Array], Array]
    deviance: Callable[[Array, Array], Array]
    likelihood: Callable[[Array, Array, Array, float], Array] | None = None
    first_means: Callable[[Array, Array], Array] = lambda labels, _: np.where(labels == 0, 0.1, labels)
    is_dispersed: bool = True


def _binomial_likelihood(labels: Array, means: Array, weights: Array, _: float) -> Any:
    trials, hits = np.floor(weights + 0.5), np.floor(labels * weights + 0.5)
    ways = -special.betaln(hits + 1, trials - hits + 1) - np.log1p(trials)
    return ways + special.xlogy(hits, means) + special.xlog1py(trials - hits, -means)


def _gamma_likelihood(labels: Array, means: Array, weights: Array, dispersion: float) -> Any:
    scaled = labels / (means * dispersion)
    return weights * (np.log(scaled) / dispersion - scaled - np.log(labels) - special.gammaln(1 / dispersion))


def _tweedie_deviance(power: float, labels: Array, means: Array) -> Any:
    # Like R, Spark takes a label below 0.1 to be 0.1 in this term.
    floored = np.maximum(labels, 0.1) if power < 2 else labels
    first = labels * (floored ** (1 - power) - means ** (1 - power)) / (1 - power)
    return 2 * (first - (labels ** (2 - power) - means ** (2 - power)) / (2 - power))


_FAMILIES = {
    "gaussian": Family(
        ("identity", "log", "inverse"),
        FINITE,
        (-_HUGE, _HUGE),
        np.ones_like,
        lambda labels, means: (labels - means) ** 2,
        lambda y, means, weights, noise: (
            (np.log(weights / (2 * np.pi * noise)) - weights * (y - means) ** 2 / noise) / 2
        ),
        lambda labels, _: labels,
    ),
    "binomial": Family(
        ("logit", "probit", "cloglog"),
        _SHARE,
        (_TINY, 1 - _TINY),
        lambda means: means * (1 - means),
        lambda labels, means: 2 * (special.rel_entr(labels, means) + special.rel_entr(1 - labels, 1 - means)),
        _binomial_likelihood,
        lambda labels, weights: (weights * labels + 0.5) / (weights + 1),
        is_dispersed=False,
    ),
    "poisson": Family(
        ("log", "identity", "sqrt"),
        NOT_NEGATIVE,
        (_TINY, _HUGE),
        np.positive,
        lambda labels, means: 2 * special.kl_div(labels, means),
        lambda labels, means, weights, _: (
            weights * (labels // 1 * np.log(means) - means - special.gammaln(labels // 1 + 1))
        ),
        is_dispersed=False,
    ),
    "gamma": Family(
        ("inverse", "identity", "log"),
        _POSITIVE,
        (_TINY, _HUGE),
        np.square,
        lambda labels, means: 2 * (labels / means - 1 - np.log(labels / means)),
        _gamma_likelihood,
    ),
}


def chosen(settings: SimpleNamespace) -> tuple[Family, Link]:
    if settings.family != "tweedie":
        family = _FAMILIES[settings.family]
        if settings.link not in (None, *family.links) or settings.variancePower or settings.linkPower is not None:
            raise IllegalArgumentException(
                f"The {settings.family} family takes a link among {family.links}, and no variancePower or linkPower"
            )
        return family, _LINKS[settings.link or family.links[0]]
    if settings.link:
        raise IllegalArgumentException("The tweedie family takes a linkPower, not a link")
    power = settings.variancePower
    labels = NOT_NEGATIVE if power < 2 else _POSITIVE
    general = Family((), labels, (_TINY, _HUGE), lambda means: means**power, partial(_tweedie_deviance, power))
    named = {0: "gaussian", 1: "poisson", 2: "gamma"}.get(power)
    return _FAMILIES[named] if named else general, _power(
        1 - power if settings.linkPower is None else settings.linkPower
    )
