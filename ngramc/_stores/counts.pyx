"""Count arrays, which run parallel to the trie's levels. Scoring never touches them."""

cimport cython

from .._runtime.base cimport AHEAD, Scratch, address, prefetch, reserve, writable_address

import numpy as np

cdef enum:
    BATCH = 2048


@cython.final
cdef class Counts:
    def __cinit__(self, small, large_nodes, large_values):
        self.small, self.large_nodes, self.large_values = small, large_nodes, large_values
        self.size, self.large_size = len(small), len(large_nodes)
        self.bytes = <const uint8_t*>address(small, self.size)
        self.nodes = <const node_t*>address(large_nodes, self.large_size * sizeof(node_t))
        self.values = <const count_t*>address(large_values, self.large_size * sizeof(count_t))

    def __len__(self):
        return self.size

    @staticmethod
    def from_array(values):
        large = np.flatnonzero(values >= LARGE)
        small = np.minimum(values, LARGE).astype(np.uint8)
        return Counts(small, large.astype(np.uint32), values[large].astype(np.uint64))

    @staticmethod
    def tally(nodes, small, node_t first, node_t stop):
        """Count how often each node of a range occurs in `nodes`. `small` is zeroed room for the whole level.

        Returns the range's large nodes and their values.
        """
        cdef size_t i, found, start = 0, carry_count = 0, count = len(nodes)
        cdef const node_t* source = <const node_t*>address(nodes, count * sizeof(node_t))
        cdef uint8_t* tallies = <uint8_t*>writable_address(small, max(first, stop))
        cdef node_t node, size = max(first, stop) - first
        cdef node_t batch[BATCH]
        cdef Scratch carries = Scratch()
        reserve(carries, 0)
        with nogil:
            while start < count:
                found = 0
                for i in range(start, min(start + BATCH, count)):  # with no branch to mispredict
                    node = batch[found] = source[i]
                    found += <node_t>(node - first) < size
                for i in range(found):
                    prefetch(tallies + batch[min(i + 2 * AHEAD, found - 1)])
                    node = batch[i]
                    tallies[node] += 1
                    if tallies[node] == LARGE:
                        tallies[node] = 0
                        (<node_t*>reserve(carries, (carry_count + 1) * sizeof(node_t)))[carry_count] = node
                        carry_count += 1
                start += BATCH
        large, times = np.unique(np.frombuffer(carries.owner, np.uint32, carry_count), return_counts=True)
        values = times.astype(np.uint64) * np.uint64(LARGE) + small[large]
        small[large] = LARGE
        return large, values

    def adjusted(self, Counts raw not None, size_t begin, size_t end):
        """Turn continuation counts into Kneser-Ney's adjusted counts, overwriting `small`.

        Nodes `begin` to `end`, the n-grams that start with <s>, keep their raw counts. Any other n-gram that
        occurs, but has no left extension, counts 1.
        """
        cdef uint8_t* small = <uint8_t*>writable_address(self.small, raw.size)
        cdef const uint8_t* raw_small = raw.bytes
        cdef size_t i, size = raw.size
        with nogil:
            for i in range(size):
                small[i] = max(small[i], <uint8_t>(raw_small[i] != 0))
        self.small[begin:end] = raw.small[begin:end]
        own = np.searchsorted(self.large_nodes, [begin, end])
        theirs = np.searchsorted(raw.large_nodes, [begin, end])
        nodes, values = [
            np.concatenate([mine[:own[0]], other[theirs[0]:theirs[1]], mine[own[1]:]])
            for mine, other in [(self.large_nodes, raw.large_nodes), (self.large_values, raw.large_values)]
        ]
        return Counts(self.small, nodes, values)

    def at(self, size_t node):
        """One node's count; 0 for a node that does not exist."""
        return count_at(self, node) if node < self.size else 0

    def take(self, nodes):
        """The counts of some nodes; 0 for a node that does not exist."""
        nodes = np.ascontiguousarray(nodes, np.uint32)
        cdef size_t i, count = len(nodes)
        taken = np.empty(count, np.uint64)
        cdef const node_t* source = <const node_t*>address(nodes, 0)
        cdef count_t* target = <count_t*>writable_address(taken, 0)
        with nogil:
            for i in range(count):
                target[i] = count_at(self, source[i]) if source[i] < self.size else 0
        return taken

    def to_array(self):
        return self.take(np.arange(self.size, dtype=np.uint32))

    def sums(self, begins, ends):
        """The total of each range of nodes."""
        begins, ends = np.ascontiguousarray(begins, np.uint32), np.ascontiguousarray(ends, np.uint32)
        cdef size_t i, node, count = len(begins)
        totals = np.zeros(count, np.uint64)
        cdef const node_t* begin = <const node_t*>address(begins, 0)
        cdef const node_t* end = <const node_t*>address(ends, count * sizeof(node_t))
        cdef count_t* total = <count_t*>writable_address(totals, 0)
        with nogil:
            for i in range(count):
                for node in range(begin[i], min(<size_t>end[i], self.size)):
                    total[i] += count_at(self, node)
        return totals

    def histogram(self, size_t start=0, size_t stop=-1):
        """How many nodes of a range have each count below 255."""
        cdef count_t lanes[4][256]  # most counts are 1, and one counter would make them wait for each other
        cdef size_t i
        with nogil:
            for i in range(4 * 256):
                lanes[i % 4][i // 4] = 0
            for i in range(start, min(stop, self.size)):
                lanes[i % 4][self.bytes[i]] += 1
        return [lanes[0][i] + lanes[1][i] + lanes[2][i] + lanes[3][i] for i in range(<size_t>LARGE)]

    def sample_every(self, count_t step, size_t begin, size_t end, count_t passed):
        """Sample every `step`th occurrence in a range of nodes. Returns the nodes sampled, and how often each was.

        `passed` occurrences, fewer than `step`, have gone by since the last sample.
        """
        cdef size_t node
        nodes, marks = [], []
        for node in range(begin, min(end, self.size)):
            passed += count_at(self, node)
            if passed >= step:
                nodes.append(node)
                marks.append(passed // step)
                passed %= step
        return np.array(nodes, np.uint32), np.array(marks, np.float64)
