import csv
import io
import json
import textwrap

import polars as pl
from markdown_it import MarkdownIt

from latex import compile_latex
from taulens.presentation import writers
from taulens.presentation.text_table import build_plain_table


def test_csv_escapes_formulas_but_not_negative_numbers():
    frame = pl.DataFrame({"text": ["=1+1", "@x", "-2", "plain"], "number": [-0.5, 1, None, 1 / 3]})
    rows = list(csv.reader(io.StringIO(writers.as_csv(frame))))
    assert rows[1:] == [["'=1+1", "-0.5"], ["'@x", "1.0"], ["'-2", ""], ["plain", repr(1 / 3)]]


def test_lists_and_nan_can_be_exported():
    frame = pl.DataFrame({"basis": [["DB"]], "ratio": [float("nan")]})
    assert json.loads(writers.as_json(frame)) == [{"basis": ["DB"], "ratio": None}]
    assert '"[""DB""]"' in writers.as_csv(frame)


def test_markdown_cells_render_as_literal_text():
    text = "[a]b|c <i> *d* `e` \\"
    markdown = writers.as_markdown(build_plain_table(pl.DataFrame({"id": [text]})))
    page = MarkdownIt().enable("table").render(markdown)
    assert "<td>[a]b|c &lt;i&gt; *d* `e` \\</td>" in page


def test_latex_cells_escape_special_characters():
    latex = writers.as_latex(build_plain_table(pl.DataFrame({"a_b": ["[1] \\input{x} 5% $"]})))
    assert r"a\_b \\" in latex
    assert r"{[}1{]} \textbackslash{}input\{x\} 5\% \$ \\" in latex


def test_latex_compiles_with_any_character(tmp_path):
    characters = "".join(filter(str.isprintable, map(chr, range(0xA0, 0x2200))))
    cells = ["Emoji 🎉 👩‍💻", "中文 Zoé", *textwrap.wrap(characters, 500)]
    latex = writers.as_latex(build_plain_table(pl.DataFrame({"text": cells})))
    (tmp_path / "tables").mkdir()
    (tmp_path / "tables/text.tex").write_text(latex, "utf-8")
    (tmp_path / "numbers.tex").touch()
    compile_latex(tmp_path)
    assert all(text in latex for text in ("U+1F389", "中文", " Zoé"))
