"""Draw the README's chart from the large model's ratios in docs/benchmarks.md: `python -m benchmarks.chart`."""

import re
from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).parent.parent / "docs"
SECTIONS = ("Scoring\n", "Training\n")
ROW = re.compile(r"^\| (.+?) \|.*?\| ([\d.]+)x \|", re.MULTILINE)


def main() -> None:
    sections = (DOCS / "benchmarks.md").read_text("utf-8").split("\n## ")
    table = "".join(section for section in sections if section.startswith(SECTIONS))
    names, ratios = zip(*((name.replace("`", ""), float(ratio)) for name, ratio in ROW.findall(table)), strict=True)
    figure, axes = plt.subplots(figsize=(8, 0.32 * len(names) + 0.9), layout="constrained")
    axes.bar_label(axes.barh(names, ratios, color="#2a6fb0"), fmt="%gx", padding=3)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xlabel="Speed, as a multiple of KenLM's (the line)", xlim=(0, 1.1 * max(ratios)))
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "speed.png", dpi=110)


if __name__ == "__main__":
    main()
