"""Checksums, digests and HMACs."""

from __future__ import annotations

from functools import partial

import numpy as np

from firesteel._ext import digests, rewriting, transcoding
from firesteel.columns import BYTES, Column, NoneColumn, TextColumn
from firesteel.errors import SparkRuntimeException
from firesteel.sql.builtins.coercion import coerced
from firesteel.sql.builtins.registry import builtin, call, scalar
from firesteel.sql.logical.expressions import Expr, literal
from firesteel.sql.runtime.options import ByOption
from firesteel.sql.runtime.text import OnText, octets, strings
from firesteel.sql.runtime.values import interleaved
from firesteel.sql.types import BINARY, INTEGER, LONG, STRING

_SHA256 = literal("SHA-256", STRING)


def _digest(algorithm: str, values: Column) -> TextColumn:
    return octets(partial(digests.digest, algorithm), values.length, values)


def _hex_digest(algorithm: str, values: Column) -> Column:
    return strings(partial(transcoding.to_hex, False), values.length, _digest(algorithm, values))


def _sha2(values: Column, bits: int) -> Column:
    return _hex_digest(f"sha{bits or 256}", values) if bits in (0, 224, 256, 384, 512) else NoneColumn(values.length)


scalar("crc32", [BINARY], LONG, OnText(digests.crc32))
scalar("md5", [BINARY], STRING, partial(_hex_digest, "md5"))
scalar("sha1 sha", [BINARY], STRING, partial(_hex_digest, "sha1"))
scalar("sha2", [BINARY, INTEGER], STRING, ByOption(_sha2), nullable=True)


@builtin("hmac")
def _hmac(key: Expr, message: Expr, algorithm: Expr = _SHA256) -> Expr:
    args = [coerced(key, BINARY), coerced(message, BINARY), coerced(algorithm, STRING)]
    return call("hmac", ByOption(_authenticated), args, BINARY)


def _authenticated(keys: TextColumn, messages: Column, name: str) -> Column:
    """RFC 2104."""
    if (algorithm := name.lower().replace("-", "")) not in digests.ALGORITHMS:
        known = ", ".join(digests.ALGORITHMS)
        raise SparkRuntimeException(f"[INVALID_PARAMETER_VALUE.HMAC_ALGORITHM] {name!r} is none of {known}")
    if not (sizes := keys.ends - keys.starts).all():
        raise SparkRuntimeException("[INVALID_PARAMETER_VALUE.HMAC_CRYPTO_ERROR] The key is empty")
    _, _, block, _ = digests.ALGORITHMS[algorithm]
    short, long = np.flatnonzero(sizes <= block), np.flatnonzero(sizes > block)
    fitting = interleaved([(short, keys.take(short)), (long, _digest(algorithm, keys.take(long)))], keys.length)
    padded = octets(partial(rewriting.pad, False), keys.length, fitting, block, "\0")
    for mask in 0x36, 0x5C:
        masked = TextColumn(BYTES, padded.data ^ mask, padded.starts, padded.ends)
        messages = _digest(algorithm, octets(rewriting.concat, keys.length, masked, messages))
    return messages
