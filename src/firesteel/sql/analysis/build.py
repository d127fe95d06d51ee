"""One function for each relational operation: it resolves the syntax against its inputs, and gives the new plan."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import chain, combinations, compress, zip_longest

from firesteel.errors import AnalysisException
from firesteel.sql.analysis.expose import expose, is_grouped
from firesteel.sql.analysis.resolve import Named, Resolver
from firesteel.sql.analysis.scope import Scope
from firesteel.sql.logical import plans, syntax
from firesteel.sql.logical.expressions import (
    Attribute,
    Explode,
    Expr,
    Order,
    Over,
    attribute,
    attribute_for,
    is_call,
    literal,
    operands,
)
from firesteel.sql.logical.plans import Aggregate, Plan, Project
from firesteel.sql.logical.syntax import Syntax
from firesteel.sql.types import LONG

# Each set is the positions of the keys that it groups by.
GroupingSets = Sequence[Sequence[int]]


def select(plan: Plan, items: Sequence[Syntax]) -> Plan:
    selection = Resolver(Scope(plan)).selection(items)
    if any(is_grouped(named.expr) for named in selection):
        plan = Aggregate((plan,), (), (), ())
    return _projected(plan, selection)


def aggregate(
    plan: Plan,
    keys: Sequence[Syntax],
    items: Sequence[Syntax],
    sets: GroupingSets | None = None,
    having: Syntax | None = None,
) -> Plan:
    """`items` are the whole result, so they include the keys that are wanted."""
    aliases = {item.names[0].lower(): item.child for item in items if isinstance(item, syntax.Alias)}
    resolver = Resolver(Scope(plan), aliases)
    rows, written = plan, resolver.columns(keys)
    if bad := next((key for key in written if is_grouped(key.expr)), None):
        raise AnalysisException(f"[GROUP_BY_AGGREGATE] An aggregate can't be a key, as {bad.shown} is")
    plan, values = _computable(plan, [key.expr for key in written])
    plan, values = _with_sessions(plan, [key.expr for key in written], values)
    # A window of time can be selected by its name, `window`, unless the rows have a column of that name.
    is_named = any(_is_time_window(key.expr) and key.name.lower() not in rows.by_name for key in written)
    selection = resolver.within(Scope(plan if is_named else rows)).selection(items)
    # An item that repeats a key with a window or a generator in it must mean the same column.
    moved = {key.expr: value for key, value in zip(written, values, strict=True) if key.expr != value}
    selection = [named._replace(expr=named.expr.substitute(moved)) for named in selection]
    if sets is None:
        values = list(dict.fromkeys(values))
        made = [value if isinstance(value, Attribute) else attribute_for(value, "key") for value in values]
        plan = Aggregate((plan,), tuple(made), tuple(values), ())
    else:
        plan = _over_sets(plan, values, sets)
    if having is not None:
        plan, (test,) = expose(plan, [resolver.condition(having)])
        plan = plans.where(plan, operands(test))
    return _projected(plan, selection)


def _with_sessions(plan: Plan, written: Sequence[Expr], keys: list[Expr]) -> tuple[Plan, list[Expr]]:
    """A key that is a session_window stands for the session, and not for the row's own span."""
    pairs = zip(written, keys, strict=True)
    spans = {key for own, key in pairs if _is_time_window(own) and is_call(own.args[0], "session_window")}
    if not spans:
        return plan, keys
    if len(spans) > 1:
        raise AnalysisException("A grouping can have only one session_window")
    session = attribute_for(span := spans.pop(), "session_window")
    plan = plans.Sessions((plan,), (session,), span, tuple([key for key in keys if key != span]))
    return plan, [session if key == span else key for key in keys]


def rollup(count: int) -> GroupingSets:
    return [range(size) for size in range(count, -1, -1)]


def cube(count: int) -> GroupingSets:
    return [chosen for size in range(count, -1, -1) for chosen in combinations(range(count), size)]


def _over_sets(plan: Plan, values: Sequence[Expr], sets: GroupingSets) -> Aggregate:
    keys = list(dict.fromkeys(values))
    if len(keys) > 63 or len(sets) > 4096:
        raise AnalysisException("Grouping sets are limited to 63 keys and 4,096 sets")
    copies = [attribute_for(key).but(nullable=True) for key in keys]
    # The second keeps a set that is given twice from being merged with itself.
    made = (*copies, attribute("grouping_id", LONG, False), attribute("set", LONG, False))
    projections = []
    for number, positions in enumerate(sets):
        chosen = {values[position] for position in positions}
        mask = sum(1 << place for place, key in enumerate(reversed(keys)) if key not in chosen)
        own = [key if key in chosen else literal(None, key.type) for key in keys]
        projections.append((*plan.output, *own, literal(mask, LONG), literal(number, LONG)))
    expanded = plans.Expand((plan,), plan.output + made, tuple(projections))
    return Aggregate((expanded,), made, made, (), dict(zip(keys, copies, strict=True)))


def _projected(plan: Plan, selection: Sequence[Named]) -> Plan:
    plan, definitions = _defined(plan, selection)
    return plans.project(plan, chain.from_iterable(definitions))


def _defined(plan: Plan, selection: Sequence[Named]) -> tuple[Plan, list[list[tuple[Attribute, Expr]]]]:
    """The columns that each item gives, and the plan to compute them from."""
    if any(isinstance(named.expr, Explode) and not _is_time_window(named.expr) for named in selection):
        # A window function beside a generator sees the rows that it gives.
        is_late = [named.expr.contains(Over) for named in selection]
        if any(is_late) and not all(is_late):
            plan, early = _defined(plan, list(compress(selection, [not late for late in is_late])))
            plan, later = _defined(plan, list(compress(selection, is_late)))
            return plan, [(later if late else early).pop(0) for late in is_late]
    plan, values = _computable(plan, [named.expr for named in selection], leaves_generators=True)
    plan, values = _drawn_once(plan, values)
    definitions: list[list[tuple[Attribute, Expr]]] = []
    for named, value in zip(selection, values, strict=True):
        if isinstance(value, Explode):
            plan = generate(plan, value, named.names if named.is_alias else ())
            definitions.append([(column, column) for column in plan.made])
        elif len(named.names) > 1:
            raise AnalysisException(f"[MULTI_ALIAS_WITHOUT_GENERATOR] One column can't have the names {named.names}")
        elif isinstance(value, Attribute) and not named.is_alias:
            definitions.append([(value if value.name == named.name else value.but(name=named.name), value)])
        else:
            definitions.append([(attribute(named.name, value.type, value.nullable, named.metadata), value)])
    return plan, definitions


def _drawn_once(plan: Plan, values: list[Expr]) -> tuple[Plan, list[Expr]]:
    """A random value that a later one uses, through its alias, becomes a column first."""
    for at in range(len(values)):
        if (value := values[at]).is_deterministic or isinstance(value, Explode):
            continue
        if any(value in later.walk() for later in values[at + 1 :] if not later.is_deterministic):
            plan = plans.extend(plan, [(column := attribute_for(value), value)])
            values = [each.substitute({value: column}) for each in values]
    return plan, values


def generate(plan: Plan, explode: Explode, names: Sequence[str] = ()) -> Plan:
    array = explode.args[0]
    fields = array.type.elementType.fields  # type: ignore[attr-defined]
    if names and len(names) != len(fields):
        raise AnalysisException(
            f"[UDTF_ALIAS_NUMBER_MISMATCH] {len(fields)} columns can't have the names {list(names)}"
        )
    made = [
        attribute(name, field.dataType, field.nullable or explode.is_outer)
        for name, field in zip(names or [field.name for field in fields], fields, strict=True)
    ]
    return plans.Generate((plan,), tuple(made), array, explode.is_outer)


def _computable(plan: Plan, exprs: Sequence[Expr], leaves_generators: bool = False) -> tuple[Plan, list[Expr]]:
    """The expressions as functions of one row: aggregates, windows and generators become steps of the plan."""
    plan, exprs = expose(plan, exprs)
    time_windows: dict[Expr, Expr] = {}

    def lifted(part: Expr) -> Expr:
        nonlocal plan
        if not part.args:
            return part
        part = part.with_args(map(lifted, part.args))
        if isinstance(part, Over):
            plan = _with_window(plan, part)
            assert isinstance(plan, plans.Window)
            return plan.made[plan.functions.index(part)]
        if isinstance(part, Explode) and _is_time_window(part):
            if part not in time_windows:
                plan = generate(plan, part)
                time_windows[part] = plan.made[0]
            return time_windows[part]
        if isinstance(part, Explode):
            if len((plan := generate(plan, part)).made) > 1:
                raise AnalysisException("[UNSUPPORTED_GENERATOR] A generator of several columns must be selected alone")
            return plan.made[0]
        return part

    if any(isinstance(expr, Order) for expr in exprs) and leaves_generators:
        raise AnalysisException("asc and desc can be used only to sort")
    values = [
        expr.with_args(map(lifted, expr.args))
        if leaves_generators and isinstance(expr, Explode) and not _is_time_window(expr)
        else lifted(expr)
        for expr in exprs
    ]
    return plan, values


def _is_time_window(expr: Expr) -> bool:
    """Unlike other generators, it multiplies the rows only once, however often it is written."""
    return isinstance(expr, Explode) and is_call(expr.args[0], "window", "session_window")


def _with_window(plan: Plan, function: Over) -> Plan:
    made = attribute_for(function, function.reducer.name)
    if isinstance(plan, plans.Window) and function.references.isdisjoint(plan.made):
        if function in plan.functions:
            return plan
        if (plan.functions[0].partition, plan.functions[0].orders) == (function.partition, function.orders):
            return plan.but(made=(*plan.made, made), functions=(*plan.functions, function))
    return plans.Window((plan,), (made,), (function,))


def _restored(plan: Plan, original: Plan) -> Plan:
    return plan if plan.output == original.output else plans.only(plan, original.output)


def where(plan: Plan, condition: Syntax, allows_windows: bool = False) -> Plan:
    test = Resolver(Scope(plan, digs=True)).condition(condition)
    if test.contains(Explode if allows_windows else Explode | Over):
        raise AnalysisException("A filter can't hold a window function or a generator: select it as a column first")
    wider, (test,) = _computable(plan, [test])
    return _restored(plans.where(wider, operands(test)), plan)


def sort(plan: Plan, keys: Sequence[Syntax], within_partitions: bool = False, partitions: int | None = None) -> Plan:
    wider, orders = _computable(plan, Resolver(Scope(plan, digs=True)).orders(keys))
    return _restored(plans.Sort((wider,), (), tuple(orders), within_partitions, partitions), plan)  # type: ignore[arg-type]


def repartition(plan: Plan, partitions: int | None, keys: Sequence[Syntax] = ()) -> Plan:
    wider, values = _computable(plan, [named.expr for named in Resolver(Scope(plan, digs=True)).all(keys)])
    return _restored(plans.Repartition((wider,), (), partitions, tuple(values)), plan)


def distinct(plan: Plan) -> Plan:
    keys = tuple(dict.fromkeys(plan.output))
    if not keys:
        return plans.Limit((plan,), (), 1)
    return _restored(Aggregate((plan,), keys, keys, ()), plan)


def alias(plan: Plan, qualifier: Sequence[str], names: Sequence[str] = ()) -> Plan:
    """Gives the columns a table's name, and perhaps new names of their own."""
    if names and len(names) != len(plan.output):
        raise AnalysisException(
            f"[ASSIGNMENT_ARITY_MISMATCH] {len(plan.output)} columns can't have the names {list(names)}"
        )
    made = [column.renewed(name=name) for column, name in zip(plan.output, names, strict=False)] or plan.output
    return Project((plan,), tuple([column.but(qualifier=tuple(qualifier)) for column in made]), plan.output, "alias")


def with_columns(plan: Plan, columns: Mapping[str, Syntax]) -> Plan:
    """Replaces the columns that have these names, and adds the others."""
    aliases = {name.lower(): syntax.Alias(item, (name,)) for name, item in columns.items()}
    if len(aliases) < len(columns):
        raise AnalysisException(f"[COLUMN_ALREADY_EXISTS] The names {list(columns)} differ only in letter case")
    resolved = dict(zip(aliases, Resolver(Scope(plan)).selection(aliases.values()), strict=True))
    names = [old.name.lower() for old in plan.output] + [name for name in resolved if name not in plan.by_name]
    if any(is_grouped(named.expr) for named in resolved.values()):
        selection = [resolved.get(name) or Named(old, name) for name, old in zip_longest(names, plan.output)]
        return _projected(Aggregate((plan,), (), (), ()), selection)
    # Programs call this in loops, so the columns that stay must cost next to nothing.
    changed = [at for at, name in enumerate(names) if name in resolved]
    wider, definitions = _defined(plan, [resolved[names[at]] for at in changed])
    made: list[Attribute] = [*plan.output]
    values: list[Expr] = [*plan.output]
    for at, own in reversed(list(zip(changed, definitions, strict=True))):
        place = slice(start := min(at, len(plan.output)), start + (at < len(plan.output)))
        made[place], values[place] = [column for column, _ in own], [value for _, value in own]
    return Project((wider,), tuple(made), tuple(values))
