import html
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rfnotes.display.indices import with_indices


@pytest.mark.parametrize(
    ("text", "markup"),
    [
        ("1/d_eff", "1/d<sub>eff</sub>"),
        ("√d_s·s_k²", "√d<sub>s</sub>·s<sub>k</sub>²"),
        ("P_{>ℓ} f̂_n", "P<sub>&gt;ℓ</sub> f̂<sub>n</sub>"),
        ("mean_g (g·x)_i", "mean<sub>g</sub> (g·x)<sub>i</sub>"),
        ("c·j^−p, d^1.8.", "c·j<sup>−p</sup>, d<sup>1.8</sup>."),
        ("(1−t²)^((d−3)/2).", "(1−t²)<sup>(d−3)/2</sup>."),
    ],
)
def test_indices_are_set(text, markup):
    assert with_indices(text) == markup


@pytest.mark.parametrize("name", ["X_test", "ridge_path", "n_jobs", "X_fit_", "rf.d_s", "2^length"])
def test_names_are_left_alone(name):
    assert with_indices(name) == name


@settings(max_examples=200, derandomize=True)
@given(st.text("dk1_^{}()<&' −"))
def test_nothing_is_lost_but_the_marks(text):
    untagged = re.sub(r"</?su[bp]>", "", with_indices(text))
    assert "<" not in untagged
    assert re.sub(r"[_^{}()]", "", html.unescape(untagged)) == re.sub(r"[_^{}()]", "", text)
