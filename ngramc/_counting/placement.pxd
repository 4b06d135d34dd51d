from libc.stdint cimport uint32_t

from .._runtime.base cimport node_t
from .._stores.trie cimport WINDOW, home_of


cdef struct PlacedKey:
    uint32_t key
    uint32_t start  # where its items start
    node_t slot


cdef inline size_t place(PlacedKey* children, size_t count) noexcept nogil:
    """Give each child a slot at or after the one that it hashes to. Returns the slots needed, holes included.

    The children come sorted by key, in slots 0, 1, 2 and so on.
    """
    if count <= WINDOW:
        return count
    cdef size_t i, slots = count + 2 * count // 5
    cdef node_t free
    while True:
        free = 0
        for i in range(count):
            children[i].slot = max(home_of(children[i].key, slots), free)
            free = children[i].slot + 1
        if free <= slots:
            return slots
        slots += max(free - slots, slots // 32)
