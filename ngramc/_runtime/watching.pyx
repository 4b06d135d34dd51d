"""Notice that a mapped file has changed, cheaply enough to do so after every query. See docs/architecture.md."""

cimport cython
from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_FillInfo, PyBuffer_Release, PyObject_GetBuffer

from .base cimport load64

cdef extern from "watching.h":
    ctypedef struct Region "ngramc_region":
        char* start
        int has_faulted

    Region* add_region "ngramc_add_region"(char* start, size_t size, int descriptor)
    void handle_faults "ngramc_handle_faults"()
    uint64_t file_state "ngramc_file_state"(int descriptor)
    uint64_t milliseconds "ngramc_milliseconds"()

cdef enum:
    # Asking the system takes about a microsecond. These keep that to a fraction of a per cent of any run of queries.
    LONG_QUERY = 8192  # tokens
    CREDIT_A_MILLISECOND = 1
    MOST_CREDIT = 256


@cython.final
@cython.no_gc
cdef class Watch:
    """A read-only buffer over a file's mapping, which reads as zeros if the file is cut short.

    `file` has a `descriptor`, and an `is_unchanged()` that is asked whenever its size or time may have moved. The
    eight bytes at `stamp_offset` are ones that another model's file would not share.
    """

    def __cinit__(self, mapping, size_t stamp_offset, file, str complaint not None):
        PyObject_GetBuffer(mapping, &self.mapping, PyBUF_SIMPLE)
        if self.mapping.len < 8:
            raise ValueError("the mapping is too short to watch")
        self.file, self.descriptor, self.complaint = file, file.descriptor, complaint
        with cython.critical_section(Watch):
            self.region = add_region(<char*>self.mapping.buf, self.mapping.len, self.descriptor)
        if self.region == NULL:
            raise MemoryError()
        self.stamp_offset = min(stamp_offset, <size_t>self.mapping.len - 8)
        self.stamp, self.ending = _bytes_at(self, self.stamp_offset), _bytes_at(self, self.mapping.len - 8)

    def __dealloc__(self):
        if self.region:
            (<Region*>self.region).start = NULL
        PyBuffer_Release(&self.mapping)

    def __getbuffer__(self, Py_buffer* view, int flags):
        PyBuffer_FillInfo(view, self, self.mapping.buf, self.mapping.len, True, flags)

    def check(self):
        """Raise OSError if the file has changed. If it has not, all that was read before this call is right."""
        self.check_after(LONG_QUERY)

    def check_soon(self):
        """As `check`, for a short query. In a tight loop of them, most only look at the file's two ends."""
        self.check_after(0)

    cdef int check_after(self, size_t tokens) except -1:
        # Threads that race here can only miscount the credit, and most calls write nothing.
        cdef uint64_t state, credit = self.credit, then = self.credited_at, now = milliseconds()
        if now != then:
            credit = min(credit + (now - then) * CREDIT_A_MILLISECOND, <uint64_t>MOST_CREDIT)
            self.credited_at = now
        if (credit or tokens >= LONG_QUERY) and not self.is_changed:
            self.credit = credit - (credit > 0)
            handle_faults()
            state = file_state(self.descriptor)
            if (not state or state != self.file_state) and not self.file.is_unchanged():
                self.is_changed = True
            else:
                self.file_state = state
        if (
            self.is_changed
            or _bytes_at(self, self.stamp_offset) != self.stamp
            or _bytes_at(self, self.mapping.len - 8) != self.ending
            or (<Region*>self.region).has_faulted
        ):
            self.is_changed = True
            raise OSError(self.complaint)
        return 0


cdef inline uint64_t _bytes_at(Watch watch, size_t offset) noexcept:
    return load64(<const char*>watch.mapping.buf + offset)
