"""Build a trie in parts that fit the cache, each the n-grams of a range of first words, and copy them into place."""

cimport cython
from libc.stdint cimport uint32_t, uint64_t, uint8_t
from libc.string cimport memcpy

from .._runtime.base cimport MAX_ORDER, NO_WORD, Scratch, address, load64, node_t, reserve, word_t, writable_address
from .._runtime.sorting cimport key_in, sort_items
from .._stores.counts cimport LARGE
from .._stores.trie cimport NODE_CELLS, Level, Node, Trie, key_of, node_at, word_of
from .placement cimport PlacedKey, place
from .sources cimport Frontier, Group, Source

import numpy as np


@cython.final
cdef class Builder:
    """Working memory for one thread."""

    cdef Source source
    cdef object stop_flag
    cdef const uint8_t* must_stop  # polled, since a common word can take seconds: too long after Ctrl-C
    cdef Frontier frontier
    cdef Scratch nodes, child_groups, children
    cdef size_t level_starts[MAX_ORDER + 1]
    cdef size_t ngram_counts[MAX_ORDER]

    def __cinit__(self, Source source not None, allocate, stop_flag):
        self.source, self.stop_flag = source, stop_flag
        self.must_stop = <const uint8_t*>address(stop_flag, 1)
        self.frontier = Frontier(allocate)
        self.nodes, self.child_groups, self.children = Scratch(allocate), Scratch(allocate), Scratch(allocate)

    def build(self, word_t first, word_t stop):
        """Each level's nodes, valid until the next call, and its number of n-grams.

        A node holds its payload in place of the logprob and backoff; `first_child` counts from this part.
        """
        cdef int depth, order = self.source.order
        if not first <= stop < len(self.source.starts):
            raise IndexError("the words are outside the vocabulary")
        with nogil:
            self._build(first, stop)
        nodes = np.frombuffer(self.nodes.owner, np.uint32, self.level_starts[order] * NODE_CELLS)
        nodes = nodes.reshape(-1, NODE_CELLS)
        levels = [nodes[self.level_starts[depth]:self.level_starts[depth + 1]] for depth in range(order)]
        return levels, [self.ngram_counts[depth] for depth in range(order)]

    cdef int _build(self, word_t first, word_t stop) except -1 nogil:
        cdef Node* nodes = <Node*>reserve(self.nodes, (stop - first) * sizeof(Node))
        cdef word_t word
        cdef int depth
        self.source.seed(first, stop, self.frontier)
        for word in range(first, stop):
            nodes[word - first] = Node(word, 0, 0, 0)
        self.level_starts[0] = 0
        self.level_starts[1] = self.ngram_counts[0] = stop - first
        self.source.set_values(0, self.frontier, nodes)
        for depth in range(1, self.source.order):
            if self.frontier.group_count:
                self.source.extend(depth, self.frontier)
            self._add_level(depth)
            self.source.set_values(depth, self.frontier, <Node*>self.nodes.data + self.level_starts[depth])
        return 0

    cdef int _add_level(self, int depth) except -1 nogil:
        """Sort each group's items by their next word. Each distinct word becomes a child, with its own group."""
        cdef uint64_t* items = <uint64_t*>self.frontier.items.data
        cdef const Group* groups = <const Group*>self.frontier.groups.data
        cdef size_t parents = self.level_starts[depth - 1], level = self.level_starts[depth]
        cdef size_t i, j, parent_count = self.frontier.group_count, size = 0, holes = 0, count, slots
        cdef Node* nodes = self._reserve_nodes(level, parent_count)
        cdef Group* child_groups = <Group*>self.child_groups.data
        cdef PlacedKey* children
        cdef Group group
        cdef word_t word
        for i in range(parent_count):
            group = groups[i]
            nodes[parents + i].first_child = size
            if group.size <= 1:
                word = word_of(key_in(items[group.start]))
                nodes[level + size] = Node(word, 0, 0, 0)
                child_groups[size] = group
                size += group.size & (word != NO_WORD)
                continue
            if self.must_stop[0]:
                with gil:
                    raise InterruptedError
            sort_items(
                items + group.start,
                <uint64_t*>reserve(self.frontier.spare_items, group.size * sizeof(uint64_t)),
                group.size,
            )
            children = <PlacedKey*>reserve(self.children, (group.size + 1) * sizeof(PlacedKey))
            count = _distinct(items, group, children)
            slots = place(children, count)
            holes += slots - count
            nodes = self._reserve_nodes(level, size + slots + parent_count - i)
            child_groups = <Group*>self.child_groups.data
            if slots > count:
                for j in range(size, size + slots):
                    nodes[level + j] = Node(NO_WORD, 0, 0, 0)
                    child_groups[j] = Group(0, 0)
            for j in range(count):
                nodes[level + size + children[j].slot] = Node(word_of(children[j].key), 0, 0, 0)
                child_groups[size + children[j].slot] = Group(
                    children[j].start, children[j + 1].start - children[j].start
                )
            size += slots
        self.level_starts[depth + 1] = level + size
        self.ngram_counts[depth] = size - holes
        self.frontier.group_count = size
        memcpy(reserve(self.frontier.groups, size * sizeof(Group)), child_groups, size * sizeof(Group))
        return 0

    cdef inline Node* _reserve_nodes(self, size_t level, size_t slots) except NULL nogil:
        reserve(self.child_groups, slots * sizeof(Group))
        return <Node*>reserve(self.nodes, (level + slots) * sizeof(Node))


cdef inline size_t _distinct(const uint64_t* items, Group group, PlacedKey* children) noexcept nogil:
    """List and count a sorted group's distinct keys, NO_WORD's apart. An extra entry ends the last one's items."""
    cdef uint32_t i, key, previous = ~key_in(items[group.start])
    cdef size_t count = 0
    for i in range(group.start, group.start + group.size):
        key = key_in(items[i])
        children[count] = PlacedKey(key, i, count)
        count += key != previous
        previous = key
    children[count].start = group.start + group.size
    return count - (previous == key_of(NO_WORD))


def copy_nodes(nodes, Trie trie not None, int depth, size_t start, node_t child_start, small_counts=None):
    """Copy a builder's level into a trie. With `small_counts`, the counts go there, capped at LARGE.

    The nodes may have only their first two cells, and the others are then 0.
    """
    cdef Level level = trie.level(depth)[0]
    cdef size_t i, count = len(nodes), width = nodes.shape[1]
    if start + count > level.size:
        raise IndexError("the nodes do not fit the level")
    cdef const uint32_t* source = <const uint32_t*>address(nodes, count * max(width, <size_t>2) * sizeof(uint32_t))
    cdef uint8_t* small = NULL
    if small_counts is not None:
        small = <uint8_t*>writable_address(small_counts, level.size) + start
    cdef Node node
    with nogil:
        for i in range(count):
            node = Node(0, 0, 0, 0)
            if width == NODE_CELLS:
                memcpy(&node, source + i * NODE_CELLS, sizeof(Node))
            else:
                memcpy(&node, source + i * width, 8)
            node.first_child += child_start
            if small:
                small[i] = min(load64(&node.logprob), <uint64_t>LARGE)
                node.logprob = node.backoff = 0
            if level.width == NODE_CELLS:
                node_at(&level, start + i)[0] = node
            else:
                memcpy(node_at(&level, start + i), &node, 8)
