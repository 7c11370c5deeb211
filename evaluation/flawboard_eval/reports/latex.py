"""LaTeX in which users' text stays text, and which any engine compiles without further packages."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import groupby

SPECIAL = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # After the \\ that ends a row, these two would be its arguments.
    "*": "{*}",
    "`": "{`}",
    '"': "{''}",
    "–": "--",
    "—": "---",
    "‘": "{`}",
    "’": "{'}",
    "“": "{``}",
    "”": "{''}",
    "…": r"\ldots{}",
    "×": r"$\times$",
    "≥": r"$\geq$",
    "≤": r"$\leq$",
    **{
        letter: f"\\{name}{{}}"
        for letter, name in zip("ßæÆœŒøØłŁı", ["ss", "ae", "AE", "oe", "OE", "o", "O", "l", "L", "i"], strict=True)
    },
}
ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327", "`'^~=u.\"rHvdc", strict=True)
)


def escape(text: str) -> str:
    """pdfLaTeX stops at a character that its fonts lack, so it gets a stand-in where the other engines get the text."""
    plain = " ".join(unicodedata.normalize("NFC", text).split())
    pieces = []
    for is_known, run in groupby(filter(str.isprintable, plain), _is_known):
        letters = "".join(run)
        if is_known:
            pieces.append("".join(map(_spelt, re.sub(r"-(?=-)", "-\0", letters))).replace("\0", "{}"))
        else:
            stand_in = "".join(map(_stand_in, letters))
            pieces.append(rf"\ifdefined\Umathcode{{}}{letters}\else{{}}{stand_in}\fi{{}}")
    return "".join(pieces)


def _is_known(letter: str) -> bool:
    base, *accents = list(unicodedata.normalize("NFD", letter))
    has_one_accent = len(accents) == 1 and accents[0] in ACCENTS and base.isascii() and base.isalpha()
    return letter.isascii() or letter in SPECIAL or has_one_accent


def _spelt(letter: str) -> str:
    if letter.isascii() or letter in SPECIAL:
        return SPECIAL.get(letter, letter)
    base, accent = list(unicodedata.normalize("NFD", letter))
    return f"\\{ACCENTS[accent]}{{{base}}}"


def _stand_in(letter: str) -> str:
    """A Latin letter without its accents, and for any other its number."""
    base = unicodedata.normalize("NFKD", letter)[0]
    return base if base.isascii() and base.isalnum() else rf"{{[}}U+{ord(letter):04X}]\allowbreak{{}}"


def table(layout: str, headings: Sequence[str], rows: Sequence[Sequence[str]], breaks_pages: bool = False) -> str:
    """One that `breaks_pages` needs the package longtable."""

    def line(cells: Sequence[str]) -> str:
        return " & ".join(map(escape, cells)) + " \\\\\n"

    environment = "longtable" if breaks_pages else "tabular"
    head = f"\\hline\n{line(headings)}\\hline\n" + ("\\endhead\n" if breaks_pages else "")
    body = "".join(map(line, rows))
    return f"\\begin{{{environment}}}{{{layout}}}\n{head}{body}\\hline\n\\end{{{environment}}}\n"
