"""Read a reward table from a Parquet file."""

lazy import polars as pl

from taulens.core.errors import InputError
from taulens.readers.column_map import build_heading_error, has_rewards
from taulens.readers.interface import InputFile, InputFormat
from taulens.readers.records import Run
from taulens.readers.reward_tables import build_runs


def _is_parquet(file: InputFile) -> bool:
    return file.data[:4] == b"PAR1"


def _read_parquet(file: InputFile) -> list[Run]:
    try:
        table = pl.scan_parquet(bytes(file.data))
        schema = table.collect_schema()
        if not has_rewards(schema, file.column_map):
            raise build_heading_error(file.path, "it lacks", file.column_map)
        scalar_columns = [
            name for name, dtype in schema.items() if not dtype.is_nested() and dtype != pl.Binary
        ]
        rows = table.select(pl.selectors.by_name(scalar_columns)).collect().iter_rows(named=True)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{file.path}: truncated or invalid Parquet file ({cause}).") from None
    return list(build_runs(dict(enumerate(rows, 1)), file.path, file.column_map))


FORMAT = InputFormat(_is_parquet, _read_parquet)
