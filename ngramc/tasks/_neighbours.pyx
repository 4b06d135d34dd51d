# cython: wraparound=False
"""Find the words that a typed word may be a slip for, and the cost of each slip.

Words n edits apart are equal once each has lost up to n letters: "form" and "from" both give "frm". So the index
holds a hash of each way to delete letters from each word.
"""

cimport cython
from libc.stdint cimport int64_t, uint32_t, uint64_t, uint8_t

from .._runtime.base cimport prefetch

import numpy as np

from ._slips import change_costs

cdef enum:
    LONGEST = 40
    MOST_HASHES = 1 + LONGEST * (LONGEST + 1) // 2
    COMMON_WORDS = 1 << 16  # only these are found at two edits: a rarer word would lose to a new one
    SHORTEST_WITH_THREE_EDITS = 8  # such a word is accepted if the index happens to find it
    MOST_MATCHES = 4096
    MOST_FOUND = 256
    TWICE = 1 << 30  # in a key, above the word's number: two letters were deleted
    # Costs, as in _slips.py.
    DROP = 13
    DROP_DOUBLED = 7
    DROP_APOSTROPHE = 3
    ADD = 28
    ADD_DOUBLED = 13
    ADD_ALIKE = 6  # on top of the cost of typing it for the letter beside it
    SWAP = 8
    FIRST_LETTER = 4  # on top: people seldom get it wrong
    EACH_EDIT = 7  # on top, for each after the first
    TOO_FAR = 1000
    CHEAPEST_TWO = 2 * DROP_DOUBLED + EACH_EDIT

LONGEST_WORD = LONGEST


cdef int _deletion_hashes(const uint32_t* letters, int length, int reach, uint64_t* hashes) noexcept nogil:
    """Hashes, in the high half, of the word whole and less up to `reach` letters. Returns how many."""
    cdef uint64_t heads[LONGEST + 1]  # the polynomial hash of each prefix
    cdef uint64_t powers[LONGEST + 1]
    cdef uint64_t rest, base = 0x9E3779B97F4A7C15ULL
    cdef int i, j, count = 1
    heads[0], powers[0] = 0, 1
    for i in range(length):
        heads[i + 1], powers[i + 1] = (heads[i] + letters[i]) * base, powers[i] * base
    hashes[0] = heads[length] >> 32 << 32
    for i in range(length):
        hashes[count] = (heads[length] + (heads[i] - heads[i + 1]) * powers[length - i - 1]) >> 32 << 32
        count += 1
        for j in range(i + 1, length if reach > 1 else 0):
            rest = heads[length] + (heads[j] - heads[j + 1]) * powers[length - j - 1]
            hashes[count] = (rest + (heads[i] - heads[i + 1]) * powers[length - i - 2]) >> 32 << 32 | TWICE
            count += 1
    return count


cdef struct Found:
    double score, slip
    uint32_t word


cdef int _insert(Found* best, int count, Found found) noexcept:
    """Add a word to a list that is sorted best first, unless it is there. Returns the new length."""
    cdef int place
    for place in range(count):
        if best[place].word == found.word:
            return count
    place = count
    while place and best[place - 1].score < found.score:
        best[place] = best[place - 1]
        place -= 1
    best[place] = found
    return count + 1


@cython.final
cdef class Neighbours:
    """`words` are the commonest first, with their word indices and log10 probabilities."""

    cdef list words, indices
    cdef const uint32_t[::1] letters
    cdef const int64_t[::1] starts     # of each word, in `letters`
    cdef const double[::1] logprobs
    cdef const uint64_t[::1] keys      # sorted: a hash, TWICE and the word's number
    cdef const uint32_t[::1] buckets   # the first key for each value of a hash's top bits
    cdef int shift
    cdef const uint8_t[:, ::1] changes

    def __cinit__(self, list words not None, list indices not None, logprobs):
        self.words, self.indices = words, indices
        lengths = np.fromiter(map(len, words), np.int64, len(words))
        if lengths.max() > LONGEST or len(logprobs) != len(words):
            raise ValueError("a word is too long, or has no probability")
        self.letters = np.frombuffer("".join(words).encode("utf-32-le"), "<u4")
        self.starts, self.logprobs = np.append(0, lengths.cumsum()), np.array(logprobs, np.float64)
        self.changes = change_costs()
        common = lengths[:COMMON_WORDS]
        keys = np.empty((lengths + 1).sum() + (common * (common - 1) // 2).sum(), np.uint64)
        cdef uint64_t[::1] key = keys
        cdef Py_ssize_t i, word, count, done = 0
        for word in range(len(words)):
            count = _deletion_hashes(self._spelling(word), self._length(word), 1 + (word < COMMON_WORDS), &key[done])
            for i in range(done, done + count):
                key[i] |= word
            done += count
        keys.sort()
        bits = max(len(keys).bit_length() - 3, 1)
        self.keys, self.shift = keys, 64 - bits
        firsts = keys.searchsorted(np.arange(1 << bits, dtype=np.uint64) << np.uint64(self.shift))
        self.buckets = np.append(firsts, len(keys)).astype(np.uint32)

    cdef inline const uint32_t* _spelling(self, Py_ssize_t word) noexcept:
        return &self.letters[self.starts[word]]

    cdef inline int _length(self, Py_ssize_t word) noexcept:
        return self.starts[word + 1] - self.starts[word]

    def near(self, str typed not None, int reach, Py_ssize_t most, double floor, double beam):
        """The likeliest `most` other words within `reach` edits: each one's index, its slip's log10 chance, and itself.

        A word's score is that chance times its probability. None is under `floor`, or `beam` under the best.
        """
        cdef uint32_t letters[LONGEST]
        cdef uint32_t matches[MOST_MATCHES]
        cdef int i, cost, length = len(typed)
        if length > LONGEST:
            return []
        for i in range(length):
            letters[i] = <Py_UCS4>typed[i]
        cdef int count = self._match(letters, length, reach, floor, matches)
        cdef int edits = reach + (reach > 1 and length >= SHORTEST_WITH_THREE_EDITS)
        cdef Found best[MOST_FOUND + 1]
        cdef Found found
        cdef int twice, kept = 0
        most = max(1, min(most, <Py_ssize_t>MOST_FOUND))
        for twice in range(2):  # words an edit away raise the floor for the many that are two away
            for i in range(count):
                found.word = matches[i] & (TWICE - 1)
                if (matches[i] >= TWICE) != twice or self.logprobs[found.word] - twice * CHEAPEST_TWO / 10.0 < floor:
                    continue
                cost = self._edits(self._spelling(found.word), self._length(found.word), letters, length, 0, 0, edits)
                found.slip = (EACH_EDIT - cost) / 10.0
                found.score = self.logprobs[found.word] + found.slip
                if 0 < cost < TOO_FAR and found.score >= floor:
                    kept = min(_insert(best, kept, found), most)
                    floor = max(floor, found.score - beam, best[kept - 1].score if kept == most else floor)
        return [
            (self.indices[found.word], found.slip, self.words[found.word])
            for found in best[:kept] if found.score >= floor
        ]

    cdef int _match(self, const uint32_t* letters, int length, int reach, double floor, uint32_t* matches) noexcept:
        """The words that share a deletion with the typed one, with TWICE if it took two letters from either."""
        cdef uint64_t hashes[MOST_HASHES]
        cdef uint64_t key, bucket
        cdef int i, count = 0, hash_count = _deletion_hashes(letters, length, reach, hashes)
        cdef uint32_t place
        for i in range(hash_count):
            prefetch(&self.keys[0] + self.buckets[hashes[i] >> self.shift])
        for i in range(hash_count):
            bucket = hashes[i] >> self.shift
            for place in range(self.buckets[bucket], self.buckets[bucket + 1]):
                key = self.keys[place]
                if key >> 32 != hashes[i] >> 32 or (key & TWICE and reach == 1) or count == MOST_MATCHES:
                    continue
                if self.logprobs[key & (TWICE - 1)] >= floor:
                    matches[count] = <uint32_t>(key | hashes[i])
                    count += 1
        return count

    cdef inline int _change(self, uint32_t meant, uint32_t typed) noexcept:
        cdef uint32_t last = self.changes.shape[0] - 1
        return self.changes[min(meant, last), min(typed, last)]

    cdef int _edits(self, const uint32_t* meant, int m, const uint32_t* typed, int n, int i, int j, int left) noexcept:
        """The cost of the cheapest `left` edits or fewer that give the typed word, from letters i and j on.

        Edits are made where the words first differ, so a doubled letter is the second of its pair.
        """
        if abs((m - i) - (n - j)) > left:
            return TOO_FAR
        while i < m and j < n and meant[i] == typed[j]:
            i, j = i + 1, j + 1
        if i == m and j == n:
            return 0
        if not left:
            return TOO_FAR
        cdef int cost, best = TOO_FAR
        if i < m:
            cost = DROP_APOSTROPHE if meant[i] == c"'" else DROP_DOUBLED if i and meant[i - 1] == meant[i] else DROP
            best = cost + self._edits(meant, m, typed, n, i + 1, j, left - 1)
        if j < n:
            cost = ADD
            if j:
                cost = ADD_DOUBLED if typed[j - 1] == typed[j] else ADD_ALIKE + self._change(typed[j - 1], typed[j])
            if j + 1 < n:
                cost = min(cost, ADD_ALIKE + self._change(typed[j + 1], typed[j]))
            best = min(best, min(cost, <int>ADD) + self._edits(meant, m, typed, n, i, j + 1, left - 1))
        if i < m and j < n:
            best = min(best, self._change(meant[i], typed[j]) + self._edits(meant, m, typed, n, i + 1, j + 1, left - 1))
        if i + 1 < m and j + 1 < n and meant[i] == typed[j + 1] and meant[i + 1] == typed[j]:
            best = min(best, SWAP + self._edits(meant, m, typed, n, i + 2, j + 2, left - 1))
        return best + EACH_EDIT + (i == j == 0) * FIRST_LETTER
