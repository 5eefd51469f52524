"""How well would a forecast do if it extrapolated perfectly, and erred only through its pilot?

    python chapters/full_size/forecast_oracle.py MNIST_FOLDER FASHION_MNIST_FOLDER CIFAR10_FOLDER

The oracle is given a real fit at the size to be forecast, made without the pilot, and reports its
error on the pilot's images. The problems, pilots and true errors are those of forecast.py.
"""

import numpy as np
import pandas as pd
from forecast import KERNELS, images, parse_folders
from resumable import Run

import rfnotes as rf

PROBLEM = ["data", "variant", "kernel", "ridge", "pilot_size", "n"]


def measure(data, folder, variant, kernel, ridge, pilot_size, n, pilots):
    """The oracle's forecast for each pilot. One fit serves all the pilots that it leaves out."""
    X, Y = images(data, folder, variant, development=False)
    model, step = rf.KernelRidge(KERNELS[kernel], ridge=ridge), min(n, len(X) - n)
    losses = []
    for start in range(0, pilots * pilot_size, step):
        held = np.arange(start, min(start + step, pilots * pilot_size))
        train = np.delete(np.arange(len(X)), held)[:n]
        residuals = model.fit(X[train], Y[train]).predict(X[held]) - Y[held]
        losses.extend(np.sum(residuals**2, axis=1))
    return np.reshape(losses, (pilots, pilot_size)).mean(axis=1).round(5)


if __name__ == "__main__":
    folders = parse_folders(__doc__)
    record = pd.concat(map(rf.load_recorded, ["forecast", "forecast_more_pilots"]))
    record = record.query("method == 'fitted tails' and n == 8 * pilot_size")
    run = Run(__file__, data="the test images of chapters/full_size/forecast.py")
    tables = []
    for key, rows in record.groupby(PROBLEM):
        problem = dict(zip(PROBLEM, key, strict=True))
        errors = run.step(measure, folder=folders[problem["data"]], pilots=len(rows), **problem)
        rows = rows.assign(method="oracle", test_error=errors[rows.pilot])
        tables.append(rows.drop(columns=["low", "high"]))
    run.record(pd.concat(tables))
