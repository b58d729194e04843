"""Write a sample to label: the label file to fill in, and a page of its conversations."""

from pathlib import Path

import polars as pl

from taulens.analyses.transcripts.display import TranscriptGrid
from taulens.analyses.transcripts.reading import read_transcripts
from taulens.analyses.user_errors.results import LABEL_SAMPLE_RESULT
from taulens.core.errors import InputError
from taulens.core.filesystem import StrPath
from taulens.core.validation import validate_arguments
from taulens.grading.user_errors import CLEAN, KINDS, SEVERITIES
from taulens.presentation.writers import as_csv
from taulens.study.study import Study

_INSTRUCTIONS = (
    f"Go down labels.csv in order. Give each conversation the kind {CLEAN}, or one row for each "
    "error of the simulated user, with its kind, severity and turn. Under labelled_by, write "
    "human or model, with a name after a colon if there are several. Leave draw as it is.",
    *(f"{name}: {definition}" for name, definition in (KINDS | SEVERITIES).items()),
)


@validate_arguments
def write_label_sample(study: Study, sample: pl.DataFrame, folder: StrPath) -> Path:
    """Write `labels.csv`, and `conversations.html`, which shows no detections.

    Args:
        study: The runs that were sampled.
        sample: The result of `label_sample`.
        folder: The output directory. It is created if necessary.

    Returns:
        The path of `labels.csv`.

    Raises:
        InputError: One of the files exists, or cannot be written.
    """
    label_path, page_path = Path(folder, "labels.csv"), Path(folder, "conversations.html")
    if existing_paths := [path for path in (label_path, page_path) if path.exists()]:
        raise InputError(
            f"{existing_paths[0]} exists, and overwriting it could lose labels. Choose another "
            "output directory."
        )
    transcripts = read_transcripts(study, LABEL_SAMPLE_RESULT.complete(sample), with_flags=False)
    grid = TranscriptGrid({index: [transcript] for index, transcript in enumerate(transcripts)})
    try:
        label_path.parent.mkdir(parents=True, exist_ok=True)
        page_path.write_bytes(grid.render_page("Conversations to label", *_INSTRUCTIONS).encode())
        # Without the byte order mark, Excel decodes the file with the locale's encoding.
        label_path.write_bytes(as_csv(sample).encode("utf-8-sig"))
    except OSError as error:
        raise InputError(f"{folder}: cannot be written ({error.strerror}).") from None
    return label_path
