"""What a rank needs from the machine and can't do in Python: shared atomics, a thread without the GIL, malloc."""

from cpython.bytearray cimport PyByteArray_AS_STRING, PyByteArray_FromStringAndSize
from libc.signal cimport SIGKILL
from libc.stdint cimport int64_t, uint32_t, uintptr_t
from libc.stdlib cimport exit
from libc.string cimport memset
from posix.unistd cimport _exit, usleep, write

cdef extern from *:
    """
    #include <climits>
    #include <linux/futex.h>
    #include <signal.h>
    #include <sys/syscall.h>
    #include <thread>
    #define shared_add(p, n) __atomic_fetch_add(p, n, __ATOMIC_SEQ_CST)
    #define shared_or(p, n) __atomic_fetch_or(p, n, __ATOMIC_SEQ_CST)
    #define shared_load(p) __atomic_load_n(p, __ATOMIC_SEQ_CST)
    static void sleep_while(uint32_t *word, uint32_t value, long nanoseconds) {
        timespec limit = {0, nanoseconds};
        syscall(SYS_futex, word, FUTEX_WAIT, value, &limit);
    }
    static void wake_all(uint32_t *word) { syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX); }
    static void start_thread(void (*run)(int), int argument) {
        sigset_t all, before;  // Signals stay with Python's threads.
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &before);
        std::thread(run, argument).detach();
        pthread_sigmask(SIG_SETMASK, &before, nullptr);
    }
    """
    int64_t shared_add(void*, int64_t) nogil
    void shared_or(uint32_t*, uint32_t) nogil
    int64_t shared_load(void*) nogil
    void sleep_while(uint32_t*, uint32_t, long) nogil
    void wake_all(uint32_t*) nogil
    void start_thread(void (*)(int) noexcept nogil, int) except +

cdef extern from "<poll.h>" nogil:
    cdef struct pollfd:
        int fd
        short events
    short POLLRDHUP
    int poll(pollfd*, int, int)

cdef extern from "<malloc.h>" nogil:
    int M_MMAP_THRESHOLD, M_TRIM_THRESHOLD
    int mallopt(int, int)

cdef extern from "<sys/prctl.h>" nogil:
    int PR_SET_PDEATHSIG
    int prctl(int, unsigned long)

cpdef enum:
    ALIGNMENT = 64
    COUNTERS = 1024


def allocate(Py_ssize_t size):
    """An aligned, writable view of `size` bytes that are not cleared."""
    block = PyByteArray_FromStringAndSize(NULL, size + ALIGNMENT)
    cdef Py_ssize_t start = -<uintptr_t>PyByteArray_AS_STRING(block) % <uintptr_t>ALIGNMENT
    return memoryview(block)[start:start + size]


def keep_freed_memory(int largest_block, int most):
    """Have malloc reuse freed blocks up to `largest_block` bytes, and hold `most` spare bytes atop its heap."""
    mallopt(M_MMAP_THRESHOLD, largest_block)
    mallopt(M_TRIM_THRESHOLD, most)


def exit_without_teardown(int status):
    """C's exit. Unlike os._exit it runs C's exit handlers, in which MPICH takes leave of its launcher."""
    with nogil:
        exit(status)


def die_with_parent():
    prctl(PR_SET_PDEATHSIG, SIGKILL)


cdef struct Shared:
    uint32_t meeting
    uint32_t arrived
    uint32_t purposes[2]  # Of this meeting and the last, which a slow rank may still be reading.
    int64_t counters[COUNTERS + 1]


BOARD_BYTES = sizeof(Shared)


cdef class Board:
    """Memory that a node's ranks share: counters, and a barrier that sleeps in the kernel."""

    cdef Shared* shared
    cdef unsigned char[::1] memory
    cdef uint32_t members, meeting

    def __init__(self, unsigned char[::1] memory, uint32_t members):
        """`memory` is BOARD_BYTES long, and starts as zeros."""
        self.memory, self.shared, self.members = memory, <Shared*>&memory[0], members

    def clear_counters(self):
        memset(self.shared.counters, 0, sizeof(self.shared.counters))

    def add(self, Py_ssize_t counter, int64_t amount):
        """The counter's value before the addition. There are COUNTERS + 1 of them."""
        if not 0 <= counter <= COUNTERS:
            raise IndexError(counter)
        return shared_add(&self.shared.counters[counter], amount)

    def arrive(self, uint32_t purpose):
        cdef Shared* shared = self.shared
        self.meeting = shared_load(&shared.meeting)
        shared_or(&shared.purposes[self.meeting & 1], purpose)
        if shared_add(&shared.arrived, 1) + 1 == self.members:
            shared.arrived = 0
            shared.purposes[~self.meeting & 1] = 0
            shared_add(&shared.meeting, 1)
            wake_all(&shared.meeting)

    def wait(self, double seconds):
        """The union of all members' purposes, or 0 if some have not arrived within `seconds` (less than one)."""
        if shared_load(&self.shared.meeting) == self.meeting:
            with nogil:
                sleep_while(&self.shared.meeting, self.meeting, <long>(seconds * 1e9))
            if shared_load(&self.shared.meeting) == self.meeting:
                return 0
        return self.shared.purposes[self.meeting & 1]


cdef bytes heartbeat
cdef const char* heartbeat_text
cdef size_t heartbeat_size
cdef int heartbeat_microseconds
cdef int working = 0


cdef void beat(int descriptor) noexcept nogil:
    while write(descriptor, heartbeat_text, heartbeat_size) >= 0:
        usleep(heartbeat_microseconds)
    _exit(1)


def start_heartbeat(int descriptor, bytes line, double seconds):
    """Write `line` at intervals, whoever holds the GIL, and end the process when nobody reads it any more."""
    global heartbeat, heartbeat_text, heartbeat_size, heartbeat_microseconds
    heartbeat = line
    heartbeat_text, heartbeat_size, heartbeat_microseconds = heartbeat, len(heartbeat), <int>(seconds * 1e6)
    start_thread(beat, descriptor)


cdef void watch(int descriptor) noexcept nogil:
    cdef pollfd peer
    peer.fd, peer.events = descriptor, POLLRDHUP
    while poll(&peer, 1, -1) < 0:
        pass
    while not shared_load(&working):
        usleep(20000)
    _exit(1)


def exit_when_abandoned(int socket):
    """End the process if the socket's peer leaves during work, which nobody would then collect."""
    start_thread(watch, socket)


def set_working(bint value):
    global working
    working = value
