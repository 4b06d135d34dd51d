"""Time ngramc beside its peers on one corpus, and check that their answers agree.

`python -m benchmarks` runs every module of `benchmarks.suites`. A suite has a docstring that
states its method and a function `run(workload)`, called once for each size. It takes its inputs
from a `Workload`, times trials with `measure.interleaved`, and prints a `table.Comparison`.
"""
