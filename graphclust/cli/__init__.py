"""The ``graphclust`` command. Heavy imports happen inside the commands."""

import atexit
import errno
import gc
import signal
from typing import Any

import click

from graphclust.cli import commands
from graphclust.cli.plugin import plugin
from graphclust.errors import GraphclustError


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        # Like Ctrl-C, SIGTERM then closes the MLflow runs and stops Ray on the way out.
        previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            return super().invoke(ctx)
        except GraphclustError as error:
            raise click.ClickException(str(error)) from error
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            where = f" to {error.filename}" if error.filename else ""
            raise click.ClickException(f"Cannot write{where}: {error.strerror}.") from error
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(130)
        finally:
            signal.signal(signal.SIGTERM, previous)


@click.group(
    cls=_Group,
    commands=[
        commands.run,
        commands.tune,
        commands.resume,
        commands.bench,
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
    # The libraries create millions of objects that live until exit. Sweeping them during the
    # imports, and again at the end, would add seconds to every command.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
