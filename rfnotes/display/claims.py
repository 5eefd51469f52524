"""Claims in words, each with a test and a verdict."""

import html
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rfnotes.display.indices import with_indices
from rfnotes.display.output import mode, notebook_shell, publish


def check(claim: str, holds: ArrayLike, *, observed: Any = None) -> None:
    """Show a claim with its verdict, and what was observed if it fails.

    A failure raises ``AssertionError`` in tests, site builds and scripts. In your own notebook it
    is only shown, since a claim may well stop holding when you change a parameter.

    Parameters
    ----------
    claim : str
        The claim, in plain words. A notebook sets ``d_s`` and ``d^2`` as d_s and d^2.
    holds : bool or array of bool
        Whether it is true. Of an array, every entry must be.
    observed : optional
        The measured value on which the verdict rests.

    Examples
    --------
    >>> import rfnotes as rf
    >>> rf.check("the energies sum to one", abs(0.4 + 0.4 + 0.2 - 1) < 1e-12)
    Holds: the energies sum to one
    """
    verdicts = np.asarray(holds)
    if verdicts.dtype != bool or verdicts.size == 0:
        raise ValueError(
            f"holds is {holds!r}; expected True or False, or an array of them that is not empty. "
            "Write a comparison, such as error < 0.01."
        )
    passed = bool(verdicts.all())
    verdict, sign, colour = ("Holds", "✓", "#009e73") if passed else ("Fails", "✗", "#d55e00")
    detail = "" if passed or observed is None else f" (observed: {observed})"
    text = f"{verdict}: {claim}{detail}"
    if not passed and (mode() != "live" or notebook_shell() is None):
        raise AssertionError(text)
    markup = (
        f'<div class="rf-check" style="border-left: 4px solid {colour}; padding: 0.15em 0.6em; '
        f'text-align: left"><b>{sign} {verdict}:</b> {with_indices(claim)}{html.escape(detail)}'
        "</div>"
    )
    publish("check", {"text/plain": text, "text/html": markup})
