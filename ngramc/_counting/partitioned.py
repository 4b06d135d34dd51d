"""Count n-grams that do not fit in memory: a level at a time from the top, each in partitions that do fit.

A partition is a range of a level, in the trie's order. It adds up the rows sent to it, and sends two kinds on to
the level below: each n-gram's suffix, which counts towards that suffix and asks for its probability; and each
context with the length of its run. With "a b c" seen twice, it sends "b c" with 2, and "a b" with 1.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from .._runtime.executors import Executor
from .._runtime.spilling import Slices, Spool, Stored
from .._runtime.types import Array, Indices
from .._stores.counts import Counts
from .._stores.trie import NO_SLOT
from .cutoffs import shortfall
from .row_inputs import Piece, RowInput, TextInput
from .rows import add_counts_to, distinct_rows, lay_out, search_rows
from .shuffle import Route, Sent, Shuffle, splitters_for

_SAMPLE_A_PARTITION = 256  # rows
_BYTES_A_ROW, _BYTES_A_WORD = 56, 10  # that a task takes at its peak


class StoredCounts(NamedTuple):
    small: Stored
    large_nodes: Stored
    large_values: Stored

    @classmethod
    def of(cls, counts: Counts, spool: Spool) -> "StoredCounts":
        return cls(spool.put(counts.small), spool.put(counts.large_nodes), spool.put(counts.large_values))

    def read(self) -> Counts:
        return Counts(*(array.read() for array in self))


@dataclass(frozen=True)
class Layout:
    """A partition's part of the final trie, by slot."""

    ngrams: int
    child_slots: int
    words: Stored
    runs: Stored | None  # how many slots each one's children take; None at the top order
    counts: StoredCounts | None  # None if the model is pruned


@dataclass(frozen=True)
class Partition:
    """What a partition leaves for estimation. Its members are the n-grams whose context keeps any."""

    layout: Layout
    size: int  # its distinct n-grams
    histograms: tuple[list[int], list[int]]  # of all their raw and adjusted counts
    kept: Stored  # a bit for each of them
    members: Stored  # likewise
    counts: tuple[StoredCounts, StoredCounts]  # the members' raw and adjusted
    context_sizes: Stored  # in members
    suffix_places: Stored | None  # for each kept n-gram, which answer is that of its suffix
    askers: list[tuple[int, Stored]]  # see `_add_up`
    unlisted: Stored | None  # for each context received; None without a cut-off
    unlisted_total: int
    listing: tuple[Stored, StoredCounts] | None  # all the n-grams and their counts, if asked for


@dataclass(frozen=True)
class Level:
    """A counted level, and the shuffles that brought it the suffixes and contexts of the next."""

    splitters: Indices
    partitions: list[Partition]
    suffixes: Shuffle
    contexts: Shuffle
    spool: Spool  # of all but the layouts


@dataclass(frozen=True)
class Selection:
    """Which n-grams are kept. Those with a word numbered `words` or more are not."""

    numbering: Indices
    words: int
    thresholds: Sequence[int]
    keeps_counts: bool = False
    keeps_listing: bool = False


@dataclass(frozen=True)
class _Plan:
    """What all the tasks of a level are told."""

    route: Route
    shorter: Route | None  # to the level below
    is_top: bool
    batch_rows: int
    threshold: int
    kept_words: int | None  # None for all
    bos: int
    eos: int
    is_text: bool
    has_cutoff: bool
    keeps_counts: bool
    keeps_listing: bool
    spool: Spool
    layout_spool: Spool


class _Passed(NamedTuple):
    """What a partition sends to the level below."""

    kept_suffixes: Sent
    pruned_suffixes: Sent  # these need no answer
    contexts: Sent
    followers: Sent | None  # the contexts again, with their successors' total count


class _Received(NamedTuple):
    kept_suffixes: Slices
    pruned_suffixes: Slices
    contexts: Slices
    followers: Slices
    own: Slices


def count_in_partitions(given: RowInput, selection: Selection, executor: Executor) -> list[Level]:
    """The levels, from the unigrams up."""
    order, numbering, vocabulary = given.contents.store.order, selection.numbering, given.contents.vocabulary
    rows = executor.rows_a_task(given.rows, _BYTES_A_ROW + _BYTES_A_WORD * order)
    layout_spool = executor.spool()
    pieces = given.pieces(rows, numbering, layout_spool)
    routes = _routes(given, pieces, rows, executor)
    own: list[list[Sent]] = [[] for _ in routes]
    for tables in executor.map(partial(_send_piece, routes), pieces, "partitioning"):
        for depth, sent in tables:
            own[depth].append(sent)
    every_word = np.arange(max(selection.words, int(numbering.max()) + 1), dtype=np.uint32)[:, None]
    own[0].append(routes[0].send(every_word, np.zeros(len(every_word), np.uint64))[0])

    levels: list[Level] = []
    passed: Sequence[_Passed] = ()
    for depth in reversed(range(order)):
        route = routes[depth]
        plan = _Plan(
            route,
            routes[depth - 1] if depth else None,
            depth == order - 1,
            rows,
            selection.thresholds[depth] if depth else 0,
            selection.words if len(every_word) > selection.words else None,
            int(numbering[vocabulary.bos]),
            int(numbering[vocabulary.eos]),
            isinstance(given, TextInput),
            given.contents.has_cutoff,
            selection.keeps_counts,
            selection.keeps_listing,
            executor.spool(),
            layout_spool,
        )
        kinds = [[rows_sent for each in passed if (rows_sent := each[kind])] for kind in range(len(_Passed._fields))]
        shuffles = [Shuffle(sent, route.partitions) for sent in (*kinds, own.pop())]
        tasks = [_Received(*(each.received(index) for each in shuffles)) for index in range(route.partitions)]
        results = executor.map(partial(_count, plan), tasks, f"counting {depth + 1}-grams")
        route.spool.close()
        passed = [each for _, each in results if each]
        levels.append(Level(route.splitters, [each for each, _ in results], shuffles[0], shuffles[2], plan.spool))
    return levels[::-1]


def _routes(given: RowInput, pieces: Sequence[Piece], rows: int, executor: Executor) -> list[Route]:
    """Cut each level by a sample of its rows, and of the suffixes that it may get."""
    order, share = given.contents.store.order, rows * 7 // 8  # a sample errs a little
    step = max(share // _SAMPLE_A_PARTITION, 1)
    samples = [table for each in executor.map(partial(_sample, step), pieces, "sampling") for table in each]
    count_cells = 1 if given.frequencies.sum() < 2**32 and isinstance(given, TextInput) else 2
    routes = []
    for length in range(1, order + 1):
        # A model gives each of its levels in full, so only the next one adds to that.
        longest = order if isinstance(given, TextInput) and length > 1 else length + 1
        suffixes = [table[:, -length:] for table in samples if length <= table.shape[1] <= longest]
        sample = np.concatenate([np.empty((0, length), np.uint32), *suffixes])
        all_are_ones = isinstance(given, TextInput) and length == order > 1
        splitters = splitters_for(sample, share // step)
        routes.append(Route(length, 0 if all_are_ones else count_cells, splitters, executor.spool()))
    return routes


def _sample(step: int, piece: Piece) -> list[Indices]:
    random = np.random.default_rng(0)  # even steps could fall in with text that repeats
    return [rows[random.integers(max(len(rows), 1), size=-(-len(rows) // step))] for rows, _ in piece()]


def _send_piece(routes: Sequence[Route], piece: Piece) -> list[tuple[int, Sent]]:
    tables = [(rows.shape[1] - 1, rows, counts) for rows, counts in piece() if len(rows)]
    return [(depth, routes[depth].send(rows, counts)[0]) for depth, rows, counts in tables]


def _count(plan: _Plan, received: _Received) -> tuple[Partition, _Passed | None]:
    rows, raw, adjusted, askers = _add_up(plan, received)
    size, spool = len(rows), plan.spool
    kept = raw > plan.threshold if plan.threshold else np.ones(size, np.bool_)
    if plan.kept_words is not None:
        for column in rows.T:
            kept &= column < plan.kept_words
    chosen = np.flatnonzero(kept)

    passed = suffix_places = None
    if plan.shorter is None:  # unigrams have no context, and no holes
        members, context_sizes, slots, slot_count = np.ones(size, np.bool_), rows[:0, 0], chosen, len(chosen)
    else:
        members, firsts, context_sizes, runs, slots = lay_out(rows, kept)
        slot_count = int(runs.sum())
        passed, suffix_places = _pass_on(plan.shorter, plan, rows, raw, kept, firsts, runs)

    contexts = _read(received.contexts, plan.route.length + 1)
    positions = search_rows(rows, contexts, plan.route.length)
    words = _scattered(rows[chosen, -1], slots, slot_count, NO_SLOT)
    runs = _scattered(contexts[:, -1], _scattered(slots, chosen, size)[positions], slot_count)
    raw_counts = Counts.from_array(raw)
    both = raw_counts, raw_counts if adjusted is raw else Counts.from_array(adjusted)
    layout = Layout(
        len(chosen),
        int(runs.sum()),
        plan.layout_spool.put(words),
        None if plan.is_top else plan.layout_spool.put(runs),
        StoredCounts.of(_spread(raw_counts, slots, slot_count), plan.layout_spool) if plan.keeps_counts else None,
    )
    unlisted = _unlisted(plan, rows, raw, positions, received.followers) if plan.has_cutoff else None
    member_rows = None if members.all() else np.flatnonzero(members)
    counts = [each if member_rows is None else Counts.from_array(each.take(member_rows)) for each in both]
    partition = Partition(
        layout,
        size,
        (both[0].histogram(), both[1].histogram()),
        spool.put(np.packbits(kept)),
        spool.put(np.packbits(members)),
        (StoredCounts.of(counts[0], spool), StoredCounts.of(counts[1], spool)),
        spool.put(context_sizes),
        suffix_places,
        askers,
        None if unlisted is None else spool.put(unlisted[positions]),
        0 if unlisted is None else int(unlisted.sum()),
        (spool.put(rows), StoredCounts.of(raw_counts, spool)) if plan.keeps_listing else None,
    )
    return partition, passed


def _add_up(plan: _Plan, received: _Received) -> tuple[Indices, Array, Array, list[tuple[int, Stored]]]:
    """The distinct n-grams, their raw and adjusted counts, and which of them each kept suffix is.

    One context can get any number of rows, so they come in batches, each led by the distinct n-grams so far. The
    last result has, for each batch, how many those were, and the new number of each of them and of each kept suffix.
    """
    length, width = plan.route.length, plan.route.length + plan.route.count_cells
    incoming = received.kept_suffixes + received.pruned_suffixes + received.own
    total, asking = len(incoming), len(received.kept_suffixes)
    suffixes = total - len(received.own)
    rows, sums, askers = np.empty((0, length), np.uint32), np.zeros((3, 0), np.uint64), []
    for start in range(0, total, plan.batch_rows):
        carried, size = len(rows), min(plan.batch_rows, total - start)
        batch = np.empty((carried + size, width), np.uint32)
        batch[:carried, :length] = rows
        del rows
        incoming.read_into(batch[carried:], start)
        rows, numbers = distinct_rows(batch, length)
        earlier, sums = sums, np.zeros((3, len(rows)), np.uint64)
        sums[:, numbers[:carried]] = earlier
        first_own = carried + min(max(suffixes - start, 0), size)
        add_counts_to(sums[0], numbers[first_own:], batch[first_own:], length)
        add_counts_to(sums[1], numbers[carried:first_own], batch[carried:first_own], length)
        add_counts_to(sums[2], numbers[carried:first_own], batch[carried:first_own], width)
        askers.append((carried, plan.spool.put(numbers[: carried + min(max(asking - start, 0), size)])))
        del batch, numbers, earlier

    # These are the rules of `TrieStatistics`. `listed` is the total count of the left extensions.
    raw, listed, extensions = sums
    if plan.is_top:
        return rows, raw, raw, askers
    if plan.is_text:
        raw += listed
    if plan.has_cutoff:
        extensions += shortfall(raw, listed)
    else:
        np.maximum(extensions, raw != 0, out=extensions)
        np.copyto(extensions, raw, where=rows[:, 0] == plan.bos)
    return rows, raw, extensions, askers


def _pass_on(
    route: Route, plan: _Plan, rows: Indices, raw: Array, kept: Array, firsts: Indices, runs: Indices
) -> tuple[_Passed, Stored]:
    kept_suffixes, places = route.send(rows, raw, np.flatnonzero(kept), first=1)
    pruned_suffixes, _ = route.send(rows, raw, np.flatnonzero(~kept), first=1)
    contexts, followers = rows.take(firsts, axis=0), None
    if plan.has_cutoff:  # which only unpruned models have
        followers, _ = replace(route, count_cells=2).send(contexts, np.add.reduceat(raw, firsts))
    sent, _ = replace(route, count_cells=1).send(contexts, runs.astype(np.uint64))
    return _Passed(kept_suffixes, pruned_suffixes, sent, followers), plan.spool.put(places)


def _unlisted(plan: _Plan, rows: Indices, raw: Array, positions: Array, followers: Slices) -> Array:
    """As `cutoffs.unlisted_followers`."""
    length, listed = plan.route.length, np.zeros_like(raw)
    add_counts_to(listed, positions.astype(np.uint32), _read(followers, length + 2), length)
    missing = shortfall(raw, listed)
    missing[rows[:, -1] == plan.eos] = 0
    return missing


def _read(slices: Slices, width: int) -> Indices:
    return slices.read_into(np.empty((len(slices), width), np.uint32))


def _scattered(values: Array, places: Array, size: int, filler: int = 0) -> Array:
    array = np.full(size, filler, values.dtype)
    array[places] = values
    return array


def _spread(counts: Counts, slots: Array, size: int) -> Counts:
    large_nodes = slots[counts.large_nodes].astype(np.uint32)
    return Counts(_scattered(counts.small, slots, size), large_nodes, counts.large_values)
