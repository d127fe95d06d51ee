"""What compiles, as entries in `tables`. A new module is named at the end of this file.

A handler runs while compiling. It takes the `Trace`, `t`, and Values, emits code, and gives a Value (or a bare
register for a number, or nothing for None). It sees one option of a union at a time.

A function or a method is one entry, with the signature that Python's has:

    @function(math.sqrt)
    def _sqrt(t: Trace, x: Number) -> Reg:
        t.raise_if(real(x) < 0, ValueError)
        return t.native("llvm.sqrt.f64", F64, real(x))

    @method(str, "splitlines")
    def _splitlines(t: Trace, text: Text) -> Value:
        count = t.slot(I64)
        lines = t.native("splitting.split_lines", PTR, t.arena, text.data, text.size, 0, count.address)
        t.replay_if(lines.is_null())
        return Array(lines, count.get(), SCALARS[str], t.site()).settled(t)

- Protocols are methods too: `__len__`, `__bool__`, `__iter__`, `__getitem__`, `__setitem__`, `__contains__`,
  `__call__`, `__neg__`, `__abs__`, `__int__`, `__float__`. A slice arrives as a Tuple of kind `slice`. Operators use
  `@operator`, attributes `@attribute`. `dispatch` applies any of them to any Value.
- A row leaves in one of three ways. `t.raise_if` is for when CPython surely raises that class. `t.guard` and
  `t.replay_if` are for all that is rare or unsure. `raise Unsupported("what")` is for what can't be compiled.
- Registers have Python's operators (`ir.Reg`). Control flow is `t.when`, `t.choose`, `t.loop`, `t.counting` and
  `dispatch.for_each`. Across it, keep a register in `t.slot`, a Value in `Variable`, or meet in a `Merge`.
- `dispatch.known(value)` is the Python value of a constant or a capture. `t.hints.cache` keeps whatever is worked out
  from it, and `t.argument` passes the address to the kernel.
- An iterator is a `Stepper`. An instruction that isn't handled yet takes `@instruction` from `instructions`.

A new type is a `Value` and a `Type` (see `values`); a mutable one keeps its items' type in `t.hints`, under its
site, as `sequences.List` does. It may also need `@captured`, `readers.STRUCTS` or `SEQS`, and `writers.WRITERS`.
A handler may change only what the kernel itself made; anything else is an `effects.Effect`.
"""

from firesteel.compiler.containers import dicts, instances, records, sets, special  # noqa: F401
from firesteel.compiler.library import accumulators, callables, iteration, matching, numeric, printing, sorting  # noqa: F401
from firesteel.compiler.tables import ON_DEMAND
from firesteel.compiler.text import formatting, numerals  # noqa: F401

# Every millisecond of importing is paid by every job, so what stands for a Python package waits until that is used.
for _module, _packages in {
    "arrays": "numpy",
    "arrays.distances": "scipy.spatial",
    "arrays.sampling": "numpy.random",
    "containers.counters": "collections",
    "containers.heaps": "bisect heapq",
    "containers.queues": "collections",
    "library.averages": "statistics",
    "library.chance": "random",
    "library.combinatorics": "itertools",
    "library.copying": "copy",
    "library.jitted": "numba",
    "library.logs": "logging",
    "library.maths": "math",
    "text.documents": "json",
    "text.interchange": "csv io json",
    "text.patterns": "re",
    "text.standard": "base64 hashlib html posixpath string unicodedata urllib zlib",
    "text.timestamps": "calendar datetime time",
}.items():
    for _package in _packages.split():
        ON_DEMAND.setdefault(_package, []).append(_module)
