"""The task: tell three noisy, interleaved spirals apart."""

import math
import random

CLASSES = 3

Example = tuple[float, float, int]


def examples(count: int, rng: random.Random) -> list[Example]:
    """Draw points in the unit disc, each with the number of its spiral."""
    drawn = []
    for _ in range(count):
        label = rng.randrange(CLASSES)
        radius = rng.uniform(0.1, 1.0)
        angle = math.tau * (label / CLASSES + radius) + rng.gauss(0.0, 0.35)
        drawn.append((radius * math.cos(angle), radius * math.sin(angle), label))
    return drawn
