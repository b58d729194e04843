"""Read the user's description of a domain's write tools."""

from collections.abc import Iterable
from pathlib import Path

from taulens.grading.write_rules import WriteRules, parse_write_rules
from taulens.readers.tables import decode_text, read_bytes


def read_write_rules(paths: Iterable[Path]) -> dict[str, WriteRules]:
    """Return the rules by domain. Those of a later file replace those of an earlier one."""
    files = (parse_write_rules(decode_text(read_bytes(path)), path) for path in paths)
    return {domain: rules for file in files for domain, rules in file.items()}
