"""Train a network with one hidden layer on the spirals, and write it to model.json."""

import json
import math
import random
from operator import mul
from pathlib import Path

import spirals

HIDDEN = 8  # tune: 4, 8, 16, 32
ACTIVATION = "tanh"  # tune: "tanh", "relu"
INIT_SCALE = 1.0  # tune: 0.1..10 log
LEARNING_RATE = 0.01  # tune: 1e-3..3 log
MOMENTUM = 0.0  # tune: 0.0, 0.5, 0.8, 0.95
BATCH = 16  # tune: 4, 8, 16, 32, 64
ANNEAL = False  # tune: False, True

SEED = 1337
TRAINING_EXAMPLES = 9600

Matrix = list[list[float]]


def add_scaled(row: list[float], scale: float, other: list[float]) -> None:
    row[:] = [a + scale * b for a, b in zip(row, other)]


def gradient(weights: Matrix, batch: list[spirals.Example]) -> Matrix:
    """Sum the gradient of the cross-entropy over a batch, in the shape of the weights."""
    sums = [[0.0] * len(row) for row in weights]
    for x, y, label in batch:
        inputs = [a * x + b * y + c for a, b, c in zip(*weights[:3])]
        if ACTIVATION == "tanh":
            hidden = [math.tanh(z) for z in inputs]
            slopes = [1.0 - h * h for h in hidden]
        else:
            slopes = [1.0 if z > 0.0 else 0.0 for z in inputs]
            hidden = list(map(mul, inputs, slopes))
        hidden.append(1.0)
        logits = [sum(map(mul, row, hidden)) for row in weights[3:]]
        top = max(logits)
        odds = [math.exp(logit - top) for logit in logits]
        back = [0.0] * HIDDEN
        for index, odd in enumerate(odds):
            error = odd / sum(odds) - (index == label)
            add_scaled(sums[3 + index], error, hidden)
            add_scaled(back, error, weights[3 + index])
        back = list(map(mul, back, slopes))
        for row, value in zip(sums, (x, y, 1.0)):
            add_scaled(row, value, back)
    return sums


def train(rng: random.Random) -> Matrix:
    """Return three rows into the hidden layer (x, y, bias), then a row for each class."""
    data = spirals.examples(TRAINING_EXAMPLES, rng)
    weights = [[rng.gauss(0.0, INIT_SCALE * share) for _ in range(HIDDEN)] for share in (1, 1, 0.5)]
    weights += [[rng.gauss(0.0, 0.1) for _ in range(HIDDEN + 1)] for _ in range(spirals.CLASSES)]
    velocity = [[0.0] * len(row) for row in weights]
    for start in range(0, len(data), BATCH):
        rate = LEARNING_RATE * (1.0 - start / len(data) if ANNEAL else 1.0)
        sums = gradient(weights, data[start : start + BATCH])
        for row, speed, total in zip(weights, velocity, sums):
            speed[:] = [MOMENTUM * s + t / BATCH for s, t in zip(speed, total)]
            add_scaled(row, -rate, speed)
    return weights


def main() -> None:
    weights = train(random.Random(SEED))
    model = {"activation": ACTIVATION, "hidden": weights[:3], "output": weights[3:]}
    Path("model.json").write_text(json.dumps(model), encoding="utf-8")


if __name__ == "__main__":
    main()
