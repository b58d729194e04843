"""The schema of the result of `verify`."""

import polars as pl

from taulens.core.results import Column, ResultSchema

VERIFY_RESULT = ResultSchema(
    "verify",
    "A report against its manifest",
    keys=("kind", "name"),
    columns=(
        Column("kind", pl.String, "`input`, `output`, `notebook`, `version` or `rerun`."),
        Column("name", pl.String, "The file, section or library."),
        Column("status", pl.String, "`same`, `changed`, `missing` or `added`.", is_required=True),
        Column("recorded", pl.String, "The hash or version in the manifest. Null if added."),
        Column("found", pl.String, "The current hash or version. Null if missing."),
    ),
)
