"""The pack's files, and one LaTeX document that shows them all. It needs only LaTeX's required packages."""

import io
import zipfile
from collections.abc import Iterable

from flawboard_eval.reports import latex
from flawboard_site.results_pack.tables import PaperTable
from flawboard_site.web import spreadsheets

MAIN_FILE = "results.tex"
ROWS_ON_A_PAGE = 45
PREAMBLE = r"""\documentclass{article}
\usepackage{graphicx}
\usepackage{longtable}
\setlength{\textwidth}{17cm}
\setlength{\oddsidemargin}{-0.4cm}
\setlength{\textheight}{23.5cm}
\setlength{\topmargin}{-2cm}
\setlength{\tabcolsep}{4pt}
\setlength{\parindent}{0pt}
\raggedright
% Shrink what is wider than the text.
\newcommand{\fit}[1]{\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{#1}}
% Keep a table or figure on one page with its caption.
\newcommand{\exhibit}[2]{\par\bigskip\begin{minipage}{\linewidth}\small\fit{#1}\par\medskip#2\end{minipage}\par}
\begin{document}
"""


class Document:
    """Every text that it takes is escaped. Paths are made from slugs."""

    def __init__(self, title: str) -> None:
        self._files: dict[str, str | bytes] = {}
        self._body = [rf"{{\LARGE {latex.escape(title)}\par}}"]

    def add_section(self, title: str, new_page: bool = True) -> None:
        self._body.append((r"\clearpage" if new_page else "") + rf"\section*{{{latex.escape(title)}}}")

    def add_paragraph(self, text: str) -> None:
        self._body.append(rf"\medskip {latex.escape(text)}")

    def add_file(self, path: str, content: str | bytes) -> None:
        self._files[path] = content

    def add_csv(self, name: str, headings: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
        self.add_file(f"{name}.csv", spreadsheets.for_spreadsheets(headings, rows))

    def add_table(self, name: str, table: PaperTable, caption: str) -> None:
        is_long = len(table.rows) > ROWS_ON_A_PAGE
        self.add_file(f"{name}.tex", latex.table(table.layout, table.headings, table.rows, breaks_pages=is_long))
        if is_long:
            self.add_paragraph(caption)
            self._body.append(rf"{{\scriptsize\input{{{name}.tex}}}}")
        else:
            self._body.append(rf"\exhibit{{\input{{{name}.tex}}}}{{{latex.escape(caption)}}}")

    def add_figure(self, name: str, pdf: bytes, caption: str) -> None:
        self.add_file(f"{name}.pdf", pdf)
        self._body.append(rf"\exhibit{{\includegraphics{{{name}.pdf}}}}{{{latex.escape(caption)}}}")

    def zipped(self) -> bytes:
        main = PREAMBLE + "\n\n".join(self._body) + "\n\\end{document}\n"
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            for path, content in {MAIN_FILE: main, **self._files}.items():
                archive.writestr(path, content)
        return file.getvalue()
