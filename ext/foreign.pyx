"""Calls from a kernel into CPython, for pure functions that have no native form."""

from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.exc cimport PyErr_SetInterrupt
from cpython.object cimport PyObject
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from .arena cimport Arena, allocate
from .utf8 cimport Text, from_str, to_str


cdef class Site:
    """One call in a kernel. It keeps its latest result alive, and no other."""

    cdef object function, latest
    cdef bytes forms
    cdef tuple keywords, errors
    cdef Form result_form
    cdef type result_class

    def __init__(self, function, bytes forms, tuple keywords, Form result_form, type result_class, tuple errors):
        """`keywords` name the last arguments. A result of another class replays, as does an error not listed."""
        self.function, self.forms, self.keywords = function, forms, keywords
        self.result_form, self.result_class, self.errors = result_form, result_class, errors

    cdef object call(self, const int64_t* words):
        cdef list arguments = [box(<Form>self.forms[at], words + 2 * at) for at in range(len(self.forms))]
        if not self.keywords:
            return self.function(*arguments)
        split = len(arguments) - len(self.keywords)
        return self.function(*arguments[:split], **dict(zip(self.keywords, arguments[split:])))


cdef object box(Form form, const int64_t* words):
    cdef const Text* texts = <const Text*>words[0]
    cdef double real
    if form == STR:
        return to_str(<const char*>words[0], words[1])
    if form == OBJECT:
        return <object><PyObject*>words[0]
    if form == BYTES:
        return PyBytes_FromStringAndSize(<const char*>words[0], words[1])
    if form == TEXTS:
        return [to_str(texts[at].data, texts[at].size) for at in range(words[1])]
    if form == FLOAT:
        memcpy(&real, words, 8)
        return real
    if form == BOOL:
        return words[0] != 0
    return words[0]


cdef bint unbox(Arena* arena, Form form, object value, int64_t* words) except -1:
    cdef double real
    cdef char* room
    if form == INT or form == BOOL:
        words[0] = value
        return True
    if form == FLOAT:
        real = value
        memcpy(words, &real, 8)
        return True
    if form == OBJECT:
        words[0] = <int64_t><PyObject*>value
    elif form == STR:
        words[0] = <int64_t>from_str(arena, value, words + 1)
    else:
        words[1] = len(value)
        room = allocate(arena, words[1] * (sizeof(Text) if form == TEXTS else 1))
        words[0] = <int64_t>room
        if room != NULL and form == BYTES:
            memcpy(room, <const char*>value, words[1])
        elif room != NULL:
            for at, item in enumerate(value):
                if type(item) is not str or not unbox(arena, STR, item, <int64_t*>room + 2 * <int64_t>at):
                    return False
    return words[0] != 0


cdef int64_t foreign_call(Arena* arena, void* address, int64_t* words) noexcept:
    cdef Site site = <Site>address
    try:
        try:
            site.latest = site.call(words)
        except Exception as error:
            return RAISED + site.errors.index(type(error))
        if site.latest is None:
            return RETURNED_NONE
        if type(site.latest) is site.result_class and unbox(arena, site.result_form, site.latest, words):
            return RETURNED
    except KeyboardInterrupt:
        PyErr_SetInterrupt()  # for when the kernel has returned
    except BaseException:
        pass
    return REPLAY
