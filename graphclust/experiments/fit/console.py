"""Showing progress on standard error, which leaves standard output for results."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from rich.console import Console as RichConsole
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from graphclust.core.progress import listening

# Both are judgements. A short bar leaves room for the scores on an 80-column terminal, and each
# redraw takes time from the fit.
BAR_WIDTH = 20
REDRAWS_PER_SECOND = 4
# The time between plain lines of progress. A judgement: quick work prints none, and a log stays
# short.
SECONDS_BETWEEN_LINES = 5.0


class _ConsoleThatOutlivesItsReader(RichConsole):
    def on_broken_pipe(self) -> None:
        """Show no more. Rich would end the program, and its work would be lost."""
        self.quiet = True


class Console:
    """Prints lines of text, and on a terminal a live progress bar. If `quiet`, it shows nothing."""

    def __init__(self, quiet: bool = False) -> None:
        # The text holds users' own names, which Rich must not interpret, colour or wrap.
        self._rich = _ConsoleThatOutlivesItsReader(
            file=sys.stderr, quiet=quiet, markup=False, emoji=False, highlight=False, soft_wrap=True
        )
        self._live_bar: Progress | None = None
        self._is_showing_progress = False
        self._latest_line = ""

    def notify(self, text: str) -> None:
        """Print a line, above the progress bar if one is showing."""
        self._rich.print(text)

    @contextmanager
    def bar(self) -> Iterator[Callable[[float, str], None]]:
        """Show a progress bar, and yield a function that sets its fraction and its text.

        A block inside another one uses the same bar.
        """
        if self._live_bar is not None or not self._rich.is_terminal:
            yield self._show
            return
        with Progress(
            BarColumn(bar_width=BAR_WIDTH),
            TimeElapsedColumn(),
            TextColumn("{task.description}", markup=False),
            console=self._rich,
            transient=True,
            refresh_per_second=REDRAWS_PER_SECOND,
        ) as live_bar:
            live_bar.add_task("", total=1.0)
            self._live_bar = live_bar
            try:
                yield self._show
            finally:
                self._live_bar = None

    @contextmanager
    def showing_progress(self) -> Iterator[None]:
        """Show what the work inside the block passes to `graphclust.report_progress`.

        A terminal shows it in the bar. Anywhere else, such as in a log file, the latest report or
        text of a `bar` is printed as a plain line every few seconds. Blocks may be nested.
        """
        with ExitStack() as stack:
            stack.enter_context(listening(lambda activity, done: self._show(done, activity)))
            if self._rich.is_terminal:
                stack.enter_context(self.bar())
            elif not self._is_showing_progress:
                stack.enter_context(self._printing_lines())
            try:
                yield
            finally:
                self._latest_line = ""

    def _show(self, fraction: float, text: str) -> None:
        """Update the bar if there is one, and note the line to print if there is not."""
        self._latest_line = f"{fraction:4.0%} {text}" if fraction < 1 else ""
        if self._live_bar is not None:
            (task,) = self._live_bar.tasks
            self._live_bar.update(task.id, completed=fraction, description=text)
            if fraction < 1:
                # Rich stops the clock of a bar that has been full, but more work may follow.
                task.finished_time = None

    @contextmanager
    def _printing_lines(self) -> Iterator[None]:
        """Print the latest line from a thread, as the work may not report again for a while."""
        stopped = threading.Event()

        def print_until_stopped() -> None:
            printed_line = ""
            while not stopped.wait(SECONDS_BETWEEN_LINES):
                line = self._latest_line
                if line and line != printed_line:
                    self.notify(line)
                    printed_line = line

        self._latest_line = ""
        printer = threading.Thread(target=print_until_stopped, daemon=True)
        printer.start()
        self._is_showing_progress = True
        try:
            yield
        finally:
            self._is_showing_progress = False
            stopped.set()
            printer.join()
