import pyperf
from shapes import fill

runner = pyperf.Runner()
runner.bench_func("small", fill, 10)
runner.bench_func("large: 100k", fill, 100_000)
