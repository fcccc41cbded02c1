"""The ``graphclust`` command.

Heavy libraries are imported inside the commands that need them, so that ``--help`` is instant.
"""

import errno
import threading
from typing import Any

import click

from graphclust.cli import commands, history
from graphclust.cli.interrupts import (
    INTERRUPTED_EXIT_CODE,
    exit_without_waiting_for_threads,
    interruptible,
)
from graphclust.cli.pipes import outlive_closed_pipes
from graphclust.cli.plugin import plugin
from graphclust.errors import GraphclustError
from graphclust.system.garbage import collect_garbage_less_often, skip_last_collection
from graphclust.system.logs import ignore_pyg_import_warning

_OUT_OF_SPACE_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class _GroupWithShortErrors(click.Group):
    """Reports a user's mistake, a full disk or an interrupt in one line, without a traceback."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Run as the process's own command. Click's test runner does not come through here."""
        outlive_closed_pipes()
        try:
            return super().__call__(*args, **kwargs)
        except SystemExit as leaving:
            if leaving.code == INTERRUPTED_EXIT_CODE and threading.active_count() > 1:
                exit_without_waiting_for_threads(INTERRUPTED_EXIT_CODE)
            raise

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with interruptible():
                return super().invoke(ctx)
        except GraphclustError as error:
            raise click.ClickException(str(error)) from error
        except OSError as error:
            if error.errno not in _OUT_OF_SPACE_ERRORS:
                raise
            destination = f" to {error.filename}" if error.filename else ""
            raise click.ClickException(f"Cannot write{destination}: {error.strerror}.") from error
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(INTERRUPTED_EXIT_CODE)


@click.group(
    cls=_GroupWithShortErrors,
    commands=[
        commands.run,
        commands.tune,
        commands.resume,
        commands.bench,
        history.predict,
        history.runs,
        history.compare,
        history.score,
        commands.report,
        commands.dissimilarity,
        commands.inspect,
        commands.datasets,
        commands.methods,
        commands.ui,
        commands.sync,
        plugin,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="graphclust")
def main() -> None:
    """Cluster attributed graphs, tune without labels, and track every trial in MLflow."""
    # The libraries create millions of objects that live until exit. Scanning them for garbage
    # during the imports, and again at the end, would add seconds to every command.
    collect_garbage_less_often()
    skip_last_collection()
    ignore_pyg_import_warning()
