"""Progress bars that appear only when work turns out to be slow."""

import os
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from types import FrameType
from typing import TypeVar

T = TypeVar("T")

_DELAY = 2.0  # seconds of work before a bar is shown
_owner: ContextVar[FrameType | None] = ContextVar("owner", default=None)  # the loop with the bar


def unattended() -> bool:
    """Whether a tool runs this code: ``RFNOTES_MODE`` is ``site`` or ``test``, or nbval runs."""
    return bool(os.environ.get("RFNOTES_MODE") or os.environ.get("PYTEST_CURRENT_TEST"))


def _inside_bar() -> bool:
    """Whether the loop with the bar is still running.

    A flag would not do: after an interrupt, Jupyter's traceback can keep that loop open for good.
    """
    return any(frame is _owner.get() for frame, _ in traceback.walk_stack(sys._getframe()))


def progress(items: Iterable[T], description: str, *, total: int | None = None) -> Iterator[T]:
    """Yield the items, with a bar in Jupyter or a terminal. Only the outermost loop gets one."""
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if unattended() or not watched or _inside_bar():
        yield from items
        return
    # The text bar, also in Jupyter: a widget bar would open a front-end model on every call.
    from tqdm import tqdm

    _owner.set(loop := sys._getframe(1))
    try:
        yield from tqdm(items, desc=description, total=total, delay=_DELAY, leave=False, position=0)
    finally:
        if _owner.get() is loop:
            _owner.set(None)
