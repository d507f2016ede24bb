"""Score model.json on points that training never draws."""

import json
import math
import random
import sys
from collections.abc import Callable
from operator import mul
from pathlib import Path

import spirals

MOST_HIDDEN = 32
ACTIVATIONS: dict[str, Callable[[float], float]] = {
    "tanh": math.tanh,
    "relu": lambda z: max(z, 0.0),
}


def main() -> None:
    model = json.loads(Path("model.json").read_text(encoding="utf-8"))
    activation = ACTIVATIONS[model["activation"]]
    units = list(zip(*model["hidden"]))
    if len(units) > MOST_HIDDEN:
        sys.exit(f"the model has {len(units)} hidden units; the limit is {MOST_HIDDEN}")
    if [len(row) for row in model["output"]] != [len(units) + 1] * spirals.CLASSES:
        sys.exit("each class needs a weight for each hidden unit, and a bias")

    validation = spirals.examples(1500, random.Random("validation"))
    loss, right = 0.0, 0
    for x, y, label in validation:
        hidden = [activation(a * x + b * y + c) for a, b, c in units] + [1.0]
        logits = [sum(map(mul, row, hidden)) for row in model["output"]]
        top = max(logits)
        loss += math.log(sum(math.exp(logit - top) for logit in logits)) + top - logits[label]
        right += logits.index(top) == label
    loss /= len(validation)
    if not loss < 2 * math.log(spirals.CLASSES):
        sys.exit(f"training diverged: a loss of {loss:.3g} is over twice that of guessing")
    print(f"val_loss: {loss:.5f}")
    print(f"accuracy: {right / len(validation):.4f}")


if __name__ == "__main__":
    main()
