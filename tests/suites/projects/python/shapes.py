WORK = 1


def fill(size: int) -> list[int]:
    return list(range(size * WORK))
