"""The command that has a language model review conversations."""

import json
from collections.abc import Sequence
from typing import Any

import click

from taulens.commands import options
from taulens.commands.declaration import CustomCommand, Section
from taulens.commands.loading import Loader, with_loader
from taulens.commands.output import print_message, print_result
from taulens.core.errors import InputError
from taulens.core.formatting import format_count
lazy from taulens.analyses.reviews import tables
lazy from taulens.analyses.reviews.execution import review_conversations


def _parse_size(_: click.Context, __: click.Parameter, text: str | None) -> int | str | None:
    if text in (None, "all"):
        return text
    try:
        return int(text)
    except ValueError:
        raise click.BadParameter(f"expected a number or `all`; got {text!r}.") from None


def _parse_parameters(
    _: click.Context, __: click.Parameter, texts: Sequence[str]
) -> dict[str, Any]:
    parameters = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not equals:
            raise click.BadParameter(f"{text!r} is not NAME=VALUE, as in temperature=0.")
        try:
            parameters[name.strip()] = json.loads(value)
        except ValueError:
            parameters[name.strip()] = value
    return parameters


@click.command("review")
@options.paths
@click.option("--model", metavar="NAME", help="The reviewing model. Without it, nothing is sent.")
@click.option("--base-url", metavar="URL", help="An OpenAI-compatible endpoint, ending in /v1.")
@click.option("--out", default="review.json", metavar="FILE", help="The file to write or resume.")
@click.option("--width", default=0.2, help="The 95% interval's width that a sample is sized for.")
@click.option("--size", callback=_parse_size, metavar="N|all", help="The sample size per group.")
@click.option(
    "--group-by", multiple=True, metavar="FACTOR", help="Sample by this, not by domain and mode."
)
@click.option("--seed", default=0, help="The same seed and runs give the same sample.")
@click.option("--dry-run", is_flag=True, help="Only count the requests and their tokens.")
@click.option("--budget", type=int, metavar="TOKENS", help="Stop before using more tokens.")
@click.option(
    "--parameter",
    "parameters",
    multiple=True,
    callback=_parse_parameters,
    metavar="NAME=VALUE",
    help="A further field of each request, as in temperature=0. The value null removes a field.",
)
@click.option("--concurrency", default=4, help="The number of simultaneous requests.")
@click.option("--timeout", default=300.0, metavar="SECONDS", help="The limit for one attempt.")
@click.option("--write-batch", metavar="FILE", help="Write the requests in OpenAI's Batch format.")
@click.option("--read-batch", metavar="FILE", help="Read the replies to such a batch.")
@options.format
@options.where
@with_loader
def _run_review(paths: Sequence[str], format: str, load: Loader, **keywords: Any) -> None:
    """Have a language model find the simulated user's errors in a sample."""
    rows = review_conversations(load(paths, conversations=True), **keywords)
    print_result(rows, format, tables.reviews)
    requests = (
        f"{format_count(int(rows['n_pending'].sum()), 'request')} with about "
        f"{rows['pending_input_tokens'].sum():,} input tokens"
    )
    if keywords["dry_run"] or not (keywords["model"] or keywords["read_batch"]):
        hint = "" if keywords["model"] else " To start it, pass --model."
        print_message(f"Nothing was sent. The review needs {requests}.{hint}")
    elif keywords["write_batch"]:
        print_message(f"Wrote {requests} to {keywords['write_batch']}. Next, pass --read-batch.")
    elif rows["n_assessed"].sum():
        print_message(f"Wrote {keywords['out']}. Add it to the paths of user-errors or report.")
    else:
        raise InputError("No conversation was assessed.")


COMMANDS = (CustomCommand(Section.USER_ERRORS, _run_review),)
