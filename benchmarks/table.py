"""Markdown tables of results."""

from collections.abc import Sequence

from benchmarks.measure import Measurement


def duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:,.2f} s"
    if seconds >= 1e-3:
        return f"{seconds * 1e3:.1f} ms"
    if seconds >= 1e-5:
        return f"{seconds * 1e6:.0f} µs"
    return f"{seconds * 1e9:,.0f} ns"


def megabytes(size: int) -> str:
    return f"{size / 1e6:,.0f} MB"


def verdict(target: str, met: bool) -> str:
    return f"{target}: {'met' if met else '**missed**'}"


class Table:
    """Gathers rows in a `with` block and prints them at its end, even after an error."""

    def __init__(self, title: str, columns: Sequence[str]) -> None:
        self.title = title
        self.rows = [list(columns), ["---"] * len(columns)]

    def add(self, *cells: object) -> None:
        padding = [""] * (len(self.rows[0]) - len(cells))
        self.rows.append([*map(str, cells), *padding])

    def __enter__(self):
        return self

    def __exit__(self, *error: object) -> None:
        lines = [f"| {' | '.join(row)} |" for row in self.rows]
        print(f"### {self.title}\n", *lines, "", sep="\n", flush=True)


class Comparison(Table):
    """ngramc beside a peer. A ratio is the peer's time over ngramc's, so higher is better."""

    def __init__(self, title: str, peer: str = "Peer") -> None:
        super().__init__(title, ["Work", "ngramc", peer, "Ratio", "Target", "Peak memory"])

    def speed(
        self,
        work: str,
        ours: Measurement,
        peer: Measurement | None = None,
        *,
        target: float | None = None,
        per: tuple[int, str] | None = None,
    ) -> None:
        """Add a row of times. `target` is the least ratio wanted; `per` is like (900, "token")."""
        count, unit = (per[0], f"/{per[1]}") if per else (1, "")
        times = [duration(side.seconds / count) + unit if side else "" for side in (ours, peer)]
        peaks = [megabytes(side.peak_bytes) for side in (ours, peer) if side and side.peak_bytes]
        ratio = goal = ""
        if peer:
            speedup = peer.seconds / ours.seconds
            ratio = f"{speedup:.2f}x" if speedup < 100 else f"{speedup:,.0f}x"
            goal = verdict(f"{round(target, 3):,g}x", speedup >= target) if target else ""
        self.add(work, *times, ratio, goal, " against ".join(peaks))

    def figure(self, work: str, ours: str, peer: str = "", *, target: str = "") -> None:
        """Add a row that is not a ratio of times. `verdict` words its target."""
        self.add(work, ours, peer, "", target)
