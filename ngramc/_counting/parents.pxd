from libc.string cimport memset

from .._runtime.base cimport node_t
from .._stores.trie cimport Node, Trie

# For the passes that `linking.over_parents` runs, each over the children, at `depth`, of a range of parents.


cdef inline Node* parents_in(Trie trie, int depth, size_t start, size_t stop) except NULL:
    """The whole level of the parents, once the range is known to lie within it."""
    if not start <= stop <= trie.level(depth - 1).size:
        raise IndexError("the parents are outside their level")
    return <Node*>trie.levels[depth - 1].cells


cdef inline size_t mark_runs(
    const Node* parents, size_t parent, size_t stop, size_t first, size_t count, node_t* marks
) noexcept nogil:
    """Mark each of `count` children from `first` with its parent if it starts a run, and otherwise with 0.

    A running maximum then gives every child's parent, with no branch to mispredict for each short run. `parent` is
    the first that has not been marked. Returns the same for the next call.
    """
    memset(marks, 0, count * sizeof(node_t))
    while parent < stop and parents[parent].first_child < first + count:
        marks[parents[parent].first_child - first] = parent
        parent += 1
    return parent
