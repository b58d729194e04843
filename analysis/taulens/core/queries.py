"""Read the SQL files that are stored beside the modules that run them."""

from importlib.resources import files


def read_query(module_name: str, query_name: str) -> str:
    """Return the text of `query_name`.sql in the directory of the module `module_name`."""
    return files(module_name).joinpath(f"{query_name}.sql").read_text("utf-8")
