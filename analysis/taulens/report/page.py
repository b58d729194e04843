"""Display results in a notebook, identically in JupyterLab and in the report."""

import base64
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import polars as pl
from IPython.core.getipython import get_ipython
from IPython.display import display
from matplotlib.axes import Axes

from taulens import analyses
from taulens.analyses.pooling.results import is_grouped
from taulens.analyses.transcripts.display import build_anchor
from taulens.core.errors import UnsupportedError
from taulens.core.filesystem import write_atomically
from taulens.core.formatting import escape_control_characters, format_range
from taulens.core.validation import validate_arguments
from taulens.presentation import html, style, writers
from taulens.presentation.images import IMAGE_FORMATS, render_images
from taulens.presentation.macros import build_macros, render_macros
from taulens.presentation.text_table import TextTable, build_plain_table
from taulens.presentation.venues import DEFAULT_VENUE

_MAX_EXPANDED_ROWS, _MAX_ROWS, _MAX_LINKS, _MAX_DRAWN_RUNS = 24, 600, 50, 300
_SAMPLE_UNITS = {"n_assessed": "conversations", "n_priced": "conversations", "n_tasks": "tasks"}


@dataclass(frozen=True)
class Page:
    """Displays findings, tables and figures in a notebook as the report does, and saves them.

    Args:
        figure_dir: The directory in which figures, tables and `numbers.tex` are saved, if any.
        venue: The venue whose width and font size figures use.
    """

    figure_dir: str | None = None
    venue: str = DEFAULT_VENUE

    def require(self, supported: bool, otherwise: str | None) -> None:
        """End the notebook here unless its data supports the remaining cells.

        Args:
            supported: Whether to continue.
            otherwise: The reason that the report shows in place of those cells.
        """
        if not supported:
            raise UnsupportedError(otherwise)

    def findings(
        self,
        sentences: Sequence[str],
        headline: str | None = None,
        *,
        details: int = 0,
        urgent: bool = False,
        leading: bool = False,
    ) -> None:
        """Display a lead sentence and its details.

        Args:
            sentences: The result of a function in `taulens.findings`.
            headline: If given, the lead also appears under this heading in the main findings.
            details: How many further sentences appear there.
            urgent: Whether it appears there first, as an error.
            leading: Whether it precedes the main findings that do not set this.
        """
        if sentences:
            summary = list(sentences[: details + 1])
            if details and (omitted_count := len(sentences) - len(summary)):
                summary.append(f"The section has {omitted_count} more.")
            metadata = {"headline": [headline, summary, urgent, leading]} if headline else {}
            _display_template("findings", "\n".join(sentences), metadata, sentences=sentences)

    def remark(self, sentence: str | None) -> None:
        """Display `sentence` as a side note, unless it is None or empty."""
        if sentence:
            _display_template("unsupported", sentence, reason=sentence)

    @validate_arguments
    def numbers(self, topic: str, frame: pl.DataFrame) -> None:
        """Define LaTeX macros for a result's estimates, bounds and counts in `numbers.tex`.

        Args:
            topic: The first words of each macro's name.
            frame: A result. Its schema gives the keys in each name and the unit of each value.
        """
        list(analyses.import_from_each_package("results"))  # `frame` may come from a file.
        macros = list(build_macros(topic, frame))
        _display_bundle({"text/plain": ""}, {"numbers": macros})
        if self.figure_dir:
            file = Path(self.figure_dir, "numbers.tex")
            existing_text = file.read_text("utf-8") if file.exists() else ""
            text = render_macros(
                macros, synthetic=_is_synthetic(frame), existing_text=existing_text
            )
            self._save_files("numbers", {"tex": text.encode()})

    def table(
        self,
        content: TextTable | pl.DataFrame,
        otherwise: str | None = None,
        *,
        fold: bool = True,
    ) -> None:
        """Display a table.

        Args:
            content: The result of a function in `taulens.layouts`, or any frame.
            otherwise: The sentence to display if there are no rows.
            fold: Whether a long table starts collapsed.
        """
        table = build_plain_table(content) if isinstance(content, pl.DataFrame) else content
        if not table.rows:
            self.remark(otherwise)
            return
        if (extra := len(table.rows) - _MAX_ROWS) > 0:
            note = f"{extra:,} more rows are left out here. The command of the same name gives all."
            table = replace(table, rows=table.rows[:_MAX_ROWS], notes=[*table.notes, note])
        linked_rows = _select_linked_rows(table)
        _display_template(
            "table",
            f"{table.title} ({len(table.rows)} rows)",
            {"conversations": list(linked_rows.values())},
            table=table,
            folded=fold and len(table.rows) > _MAX_EXPANDED_ROWS,
            links={index: build_anchor(*keys) for index, keys in linked_rows.items()},
            unlinked=sum(map(bool, table.conversations)) - len(linked_rows),
        )

    def saved_table(
        self,
        name: str,
        layout: Callable[[pl.DataFrame], TextTable],
        frame: pl.DataFrame,
        **options: Any,
    ) -> None:
        """Display a table, and save it under `tables/` as LaTeX, Markdown and CSV.

        Args:
            name: The files' name, without a suffix.
            layout: A function in `taulens.layouts`.
            frame: The result to pass to it.
            **options: Keywords of `table`.
        """
        table = layout(frame)
        self.table(table, **options)
        if table.rows:
            texts = {"tex": writers.as_latex(table), "md": writers.as_markdown(table)}
            files = {suffix: f"{text}\n".encode() for suffix, text in texts.items()}
            self._save_files(f"tables/{name}", files | {"csv": _encode_csv(frame)})

    @validate_arguments
    def figure(
        self,
        name: str,
        plot: Callable[..., Axes],
        frame: pl.DataFrame,
        caption: str,
        **options: Any,
    ) -> None:
        """Display a figure and save it with its data and caption, or state why there is none.

        Args:
            name: The files' name, without a suffix.
            plot: A function in `taulens.plots`.
            frame: The result to pass to it.
            caption: The caption, to which the sample sizes are appended.
            **options: Keywords of `plot`.
        """
        key = "group" if is_grouped(frame) else "run"
        if key in frame.columns and (run_count := frame[key].n_unique()) > _MAX_DRAWN_RUNS:
            self.remark(
                f"No figure {name}, as {run_count:,} runs are too many to read. Keep up to "
                f"{_MAX_DRAWN_RUNS} with --where, or split the report with --each."
            )
            return
        with style.venue(self.venue), style.apply_style(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|A label has Chinese")
            try:
                ax = plot(frame, **options)
            except UnsupportedError as reason:
                self.remark(str(reason))
                return
            figure = ax.get_figure(root=True)
            assert figure
            plt.close(figure)
            drawn_rows = style.get_drawn_rows(ax)
            caption = _complete_caption(caption, frame if drawn_rows is None else drawn_rows)
            images = render_images(
                figure, list(IMAGE_FORMATS) if self.figure_dir else ["svg"], caption
            )
        svg = base64.b64encode(images["svg"]).decode()
        _display_template("figure", caption, svg=svg, caption=caption)
        self.remark(style.MISSING_CJK_FONT_MESSAGE if style.is_font_missing(ax) else None)
        self._save_files(name, images | {"csv": _encode_csv(frame), "txt": f"{caption}\n".encode()})

    def _save_files(self, name: str, contents: dict[str, bytes]) -> None:
        """Write `name` with each suffix, atomically, as a report's notebooks run in parallel."""
        if not self.figure_dir:
            return
        for suffix, content in contents.items():
            file = Path(self.figure_dir, f"{name}.{suffix}")
            file.parent.mkdir(parents=True, exist_ok=True)
            with write_atomically(file) as temporary_path:
                temporary_path.write_bytes(content)


def _is_synthetic(frame: pl.DataFrame) -> bool:
    return "synthetic" in frame.columns and bool(frame["synthetic"].any())


def _complete_caption(caption: str, frame: pl.DataFrame) -> str:
    if _is_synthetic(frame):
        caption = f"Synthetic data. {caption}"
    if "estimate" in frame.columns and "all_estimate" not in frame.columns:
        frame = frame.drop_nulls("estimate")
    for column, unit in _SAMPLE_UNITS.items():
        columns = frame.select(pl.col(f"^(all_|agent_|user_)?n_(complement_)?{column[2:]}$"))
        if sizes := [size for values in columns for size in values if size]:
            return f"{caption} n = {format_range(sizes, '{:,}'.format)} {unit} for each estimate."
    return caption


def _encode_csv(frame: pl.DataFrame) -> bytes:
    """Leave out what varies by machine: paths, and the last bits of sums made in parallel."""
    rounded = frame.drop("path", strict=False).with_columns(pl.col(pl.Float64).round(10) + 0.0)
    return writers.as_csv(rounded).encode()


def _select_linked_rows(table: TextTable) -> dict[int, list[tuple[str, str]]]:
    """Choose the rows to link, taking each run's first before any run's second."""
    row_counts: Counter[str] = Counter()
    ranks = {}
    for index, keys in enumerate(table.conversations[: len(table.rows)]):
        if keys:
            run, _ = keys[-1]
            row_counts[run] += 1
            ranks[index] = row_counts[run]
    indices = sorted(ranks, key=ranks.__getitem__)[:_MAX_LINKS]
    return {index: table.conversations[index] for index in sorted(indices)}


def _display_template(
    template: str, text: str, metadata: dict[str, Any] | None = None, **values: Any
) -> None:
    bundle = {
        "text/html": html.render_template(template, **values),
        "text/plain": escape_control_characters(text),
    }
    _display_bundle(bundle, metadata or {})


def _display_bundle(bundle: dict[str, str], metadata: dict[str, Any]) -> None:
    if get_ipython():
        display(bundle, metadata={"taulens": metadata}, raw=True)
    elif bundle["text/plain"]:
        print(bundle["text/plain"])
