"""The ``vibrolab`` command. Each subcommand imports what it needs only when it runs."""

import io
import sys
from typing import Any

import click

from vibrolab import __version__
from vibrolab.cli._balance import balance
from vibrolab.cli._book import book, fetch, lab, reproduce
from vibrolab.cli._diagnose import diagnose
from vibrolab.cli._grade import grade
from vibrolab.cli._inspect import inspect
from vibrolab.cli._output import sanitize_text
from vibrolab.cli._sets import compare
from vibrolab.cli._trends import monitor, route


class _CommandGroup(click.Group):
    """Reports input errors in one line, without a traceback."""

    def main(self, *args: Any, **options: Any) -> Any:
        for stream in sys.stdout, sys.stderr:
            if isinstance(stream, io.TextIOWrapper):  # redirected on Windows, it has no "μ"
                stream.reconfigure(errors="backslashreplace")
        # On Windows, click would fill in the wildcards of --pattern too.
        options["windows_expand_args"] = False
        return super().main(*args, **options)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (ValueError, OSError) as error:
            raise click.ClickException(sanitize_text(error)) from error


_BOOK_COMMANDS = [book, lab, grade, fetch, reproduce]
_MACHINE_COMMANDS = [inspect, diagnose, monitor, compare, balance, route]


@click.group(cls=_CommandGroup, commands=_BOOK_COMMANDS + _MACHINE_COMMANDS)
@click.version_option(__version__)
@click.help_option("-h", "--help")
def main() -> None:
    """Diagnose rotating machines from vibration."""
