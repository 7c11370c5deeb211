"""Users' text in LaTeX, and the arithmetic behind the paper's figures."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import kendalltau

from flawboard_eval.reports import figures, latex

OWN_COMMANDS = {*re.findall(r"\\([a-zA-Z]+)", " ".join(latex.SPECIAL.values())), *latex.ACCENTS.values()}
OWN_COMMANDS |= {"ifdefined", "Umathcode", "else", "fi", "allowbreak"}


@pytest.mark.parametrize(
    ("text", "escaped"),
    [
        (r"\input{a_b} 5% & #1", r"\textbackslash{}input\{a\_b\} 5\% \& \#1"),
        ("^^5cend", r"\textasciicircum{}\textasciicircum{}5cend"),
        ("[1] a--b\n\n*", "{[}1] a-{}-b {*}"),
        ("Mu\u0308ller, Łódź", r"M\"{u}ller, \L{}\'{o}d\'{z}"),
        ("Lễ", r"L\ifdefined\Umathcode{}ễ\else{}e\fi{}"),
        ("布", r"\ifdefined\Umathcode{}布\else{}{[}U+5E03]\allowbreak{}\fi{}"),
    ],
)
def test_text_stays_text(text, escaped):
    assert latex.escape(text) == escaped


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.text(st.characters() | st.sampled_from("\\{}$&%#^_~")))
def test_no_text_becomes_a_command_or_reaches_pdflatex_as_more_than_ascii(text):
    for_pdflatex = re.sub(r"\\Umathcode\{\}[^\x00-\x7f]+", "", latex.escape(text))
    unescaped = re.sub(r"\$\\[a-z]+\$|\\.", "", for_pdflatex)

    assert for_pdflatex.isascii()
    assert for_pdflatex.isprintable()
    assert set(re.findall(r"\\([a-zA-Z]+)", for_pdflatex)) <= OWN_COMMANDS
    assert not set(unescaped) & set("$&%#^_~")
    assert unescaped.count("{") == unescaped.count("}")


def test_kendalls_tau_equals_scipys_and_leaves_out_a_draw_that_ties_all():
    ranks = np.random.default_rng(0).integers(1, 5, (7, 20)).astype(float)
    ranks[:, 0] = 4

    expected = [kendalltau(np.arange(7), draw).statistic for draw in ranks.T[1:]]

    assert figures.kendall_taus(ranks) == pytest.approx(expected)
