import pytest
from shapes import fill


def test_small(benchmark):
    benchmark(fill, 10)


@pytest.mark.parametrize("label", ["two words", "a-1"])
def test_named(benchmark, label):
    benchmark(fill, 100 * len(label))


@pytest.mark.benchmark(group="large ones")
@pytest.mark.parametrize("size", [100_000, 300_000])
def test_large(benchmark, size):
    benchmark(fill, size)


@pytest.mark.skip
def test_skipped(benchmark):
    benchmark(fill, 1)
