from cpython.ref cimport Py_DECREF, Py_INCREF

cdef extern from "pool.h":
    ctypedef struct Pool "ngramc_pool":
        pass

    void* _take "ngramc_take"(Pool* pool)
    bint _put "ngramc_put"(Pool* pool, void* item)


cdef inline object take_from(Pool* pool):
    """An idle object, or None. The pool's owner must take them all before it is freed."""
    cdef void* found = _take(pool)
    if found == NULL:
        return None
    item = <object>found
    Py_DECREF(item)
    return item


cdef inline void put_into(Pool* pool, object item) noexcept:
    Py_INCREF(item)
    if not _put(pool, <void*>item):
        Py_DECREF(item)
