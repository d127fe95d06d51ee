"""Users' functions in CPython, a row at a time. An exception that one raises gets a note with the record."""

cimport cython

import reprlib

RECORD_NOTE = "While processing this record: "

_short = reprlib.Repr()
_short.maxstring = _short.maxother = 300
_short.maxtuple = _short.maxlist = _short.maxdict = 20


def blame(error, record):
    """The exception to raise for `error`, which a user's function raised on `record`."""
    if isinstance(error, StopIteration):
        # Passed on as it is, it would end the partition early and lose the rest.
        cause, error = error, RuntimeError("A function raised StopIteration")
        error.__cause__ = cause
        error.__traceback__ = cause.__traceback__
    if not any([note.startswith(RECORD_NOTE) for note in getattr(error, "__notes__", ())]):
        error.add_note(RECORD_NOTE + _short.repr(record))
    return error


cdef class _Step:
    cdef object function, source, record, pending

    def __init__(self, function, rows):
        self.function, self.source = function, iter(rows)

    def __iter__(self):
        return self


@cython.final
cdef class Map(_Step):
    def __next__(self):
        for record in self.source:
            try:
                return self.function(record)
            except Exception as error:
                failure = blame(error, record)
            raise failure
        raise StopIteration


@cython.final
cdef class KeyBy(_Step):
    def __next__(self):
        for record in self.source:
            try:
                return self.function(record), record
            except Exception as error:
                failure = blame(error, record)
            raise failure
        raise StopIteration


@cython.final
cdef class MapValues(_Step):
    def __next__(self):
        for record in self.source:
            try:
                return record[0], self.function(record[1])
            except Exception as error:
                failure = blame(error, record)
            raise failure
        raise StopIteration


@cython.final
cdef class Filter(_Step):
    def __next__(self):
        for record in self.source:
            try:
                if self.function(record):
                    return record
                continue
            except Exception as error:
                failure = blame(error, record)
            raise failure
        raise StopIteration


cdef class FlatMap(_Step):
    cdef expand(self):
        return self.function(self.record)

    cdef wrap(self, item):
        return item

    def __next__(self):
        while True:
            if self.pending is None:
                self.record = next(self.source)
            try:
                if self.pending is None:
                    self.pending = iter(self.expand())
                for item in self.pending:
                    return self.wrap(item)
                self.pending = None
                continue
            except Exception as error:
                self.pending = None
                failure = blame(error, self.record)
            raise failure


@cython.final
cdef class FlatMapValues(FlatMap):
    cdef expand(self):
        return self.function(self.record[1])

    cdef wrap(self, item):
        return self.record[0], item


def fold(function, start, list states, const int[::1] ids, list values):
    """Fold each value into its group's state. With no `ids` there is one group."""
    cdef Py_ssize_t row, group = 0
    cdef bint grouped = ids is not None
    value = None
    try:
        for row in range(len(values)):
            value = values[row]
            if grouped:
                group = ids[row]
            if group < len(states):
                states[group] = function(states[group], value)
            else:
                states.append(value if start is None else start(value))
        return
    except Exception as error:
        failure = blame(error, value)
    raise failure


def unpair(list records, bint exactly):
    """The keys and the values of records that have two items or, unless `exactly`, more."""
    cdef list keys = [], values = []
    record = None
    try:
        for record in records:
            if exactly:
                key, value = record
            else:
                key, value = record[0], record[1]
            keys.append(key)
            values.append(value)
        return keys, values
    except Exception as error:
        error.add_note("This operation needs (key, value) pairs.")
        failure = blame(error, record)
    raise failure
