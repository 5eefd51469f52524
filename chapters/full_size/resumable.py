"""Make a long run resumable, and record its table in the package.

    run = Run(__file__, data="the bundled Fashion-MNIST sample")
    rows = [row for seed in range(3) for row in run.step(measure, seed=seed)]
    run.record(rows)

Finished steps wait in _build/full_size/, so an interrupted script goes on where it stopped.
`record` deletes them, unless RFNOTES_KEEP_STEPS is set. A step is known by its arguments and the
text of the file that defines it: after changing other code that it uses, delete that folder.
"""

import inspect
import os
import shutil
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import joblib
import pandas as pd

from rfnotes.data.recordings import write_recorded

STEPS = Path(__file__).resolve().parents[2] / "_build" / "full_size"


class Run:
    """One execution of a script in this folder; `data` says in words what it runs on."""

    def __init__(self, script: str, *, data: str) -> None:
        self.script, self.data = Path(script), data
        self.folder = STEPS / self.script.stem
        self.seconds: dict[Path, float] = {}

    def step(self, function: Callable[..., Any], **settings: Any) -> Any:
        """`function(**settings)`, computed now or taken from an interrupted run."""
        source = Path(inspect.getfile(inspect.unwrap(function))).read_bytes()  # with its constants
        path = self.folder / joblib.hash((source, function.__name__, settings))
        resumed = path.exists()
        if not resumed:
            start = time.process_time()
            result = function(**settings)
            self.folder.mkdir(parents=True, exist_ok=True)
            joblib.dump((result, time.process_time() - start), path.with_suffix(".part"))
            path.with_suffix(".part").replace(path)  # so that a half-written step is never read
        result, self.seconds[path] = joblib.load(path)
        cost = "resumed" if resumed else f"{self.seconds[path]:.0f} s"
        print(f"{function.__name__} {settings}: {cost}", flush=True)
        return result

    def record(self, rows: Any, **tables: Any) -> None:
        """Write `rows` under the script's name, and each further table under its keyword."""
        libraries = {name: version(name) for name in ("numpy", "scipy", "scikit-learn")}
        for name, table in {self.script.stem: rows, **tables}.items():
            path = write_recorded(
                name,
                pd.DataFrame(table),
                script=f"chapters/full_size/{self.script.name}",
                data=self.data,
                cpu_seconds=round(sum(self.seconds.values())),
                libraries=libraries,
            )
            print(f"Wrote {path}")
        if self.seconds and not os.environ.get("RFNOTES_KEEP_STEPS"):
            shutil.rmtree(self.folder)
