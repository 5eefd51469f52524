"""The ladder of the chapter *Kernel engineering* on 1,200 Fashion-MNIST images, at 12×12.

python chapters/full_size/ladder_fashion.py
"""

from ladder import METHODS, climb, folds, summarise
from resumable import Run

import rfnotes as rf

IMAGES, SPARE = 1200, 500
SIZES = [800]


def measure(method: str) -> list[dict]:
    data = rf.load_fashion_mnist()
    images = rf.downsample(data.X_train[:, 2:-2, 2:-2, None], 2)
    splits = folds(IMAGES, SIZES)
    return climb(method, images[:IMAGES], data.y_train[:IMAGES], images[-SPARE:], splits)


if __name__ == "__main__":
    run = Run(__file__, data="the bundled Fashion-MNIST sample, cropped and reduced to 12×12")
    run.record(summarise([row for name in METHODS for row in run.step(measure, method=name)]))
