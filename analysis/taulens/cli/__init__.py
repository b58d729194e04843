"""The command line. It calls the public functions and computes nothing itself.

Heavy libraries are imported lazily, so that --help responds immediately.
"""

import sys

import click

from taulens.cli.registry import build_commands
from taulens.cli.termination import handle_termination
from taulens.commands.output import print_warnings
from taulens.core.runtime import configure_command
from taulens.core.urls import strip_url_credentials

_MAIN_COMMANDS = (
    "summary",
    "ablation",
    "compare",
    "difficulty",
    "coverage",
    "user-errors",
    "audit",
    "report",
    "lab",
)
"""The commands that the README introduces, which `--help` lists first."""

_SECTIONS = build_commands()


class _Application(click.Group):
    def invoke(self, context: click.Context) -> object:
        try:
            with print_warnings():
                return super().invoke(context)
        except click.UsageError as error:
            # A usage error quotes its argument, which may be a URL with a password.
            message = strip_url_credentials(error.format_message())
            raise click.UsageError(message, error.ctx) from None

    def format_commands(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        sections = {"Main commands": list(_MAIN_COMMANDS)} | {
            section: [c.name or "" for c in commands if c.name not in _MAIN_COMMANDS]
            for section, commands in _SECTIONS.items()
        }
        width = max(map(len, self.commands))
        for heading, names in sections.items():
            with formatter.section(heading):
                formatter.write_dl(
                    [(n.ljust(width), self.commands[n].get_short_help_str(1000)) for n in names]
                )


@click.group(
    cls=_Application,
    commands=[command for commands in _SECTIONS.values() for command in commands],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(package_name="taulens")
def app() -> None:
    """Scores, ablations and reports from raw τ²-bench runs.

    A PATH is a run file, a directory of runs, a glob pattern, a URL or a study.toml.
    """


def main() -> None:
    # Tables hold "−" and text from runs, whatever the locale's encoding is.
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    with configure_command(), handle_termination():
        app(prog_name="taulens")
