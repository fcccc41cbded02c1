"""Showing the progress that a fit reports."""

import io
import sys
import threading

import pytest

from graphclust import report_progress
from graphclust.experiments.fit import console as console_module
from graphclust.experiments.fit.console import Console

# A test that waits for a line gives up after this long.
PATIENCE_SECONDS = 60


@pytest.fixture
def terminal(monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")


def test_a_log_gets_one_plain_line_for_work_that_goes_on(monkeypatch, capsys):
    monkeypatch.setattr(console_module, "SECONDS_BETWEEN_LINES", 0.001)
    console = Console()
    has_printed = threading.Event()
    notify = console.notify

    def notify_and_tell(text):
        notify(text)
        has_printed.set()

    monkeypatch.setattr(console, "notify", notify_and_tell)
    with console.showing_progress(), console.bar(), console.showing_progress():
        report_progress("growing [red]trees", 0.25)
        assert has_printed.wait(PATIENCE_SECONDS)
    assert capsys.readouterr() == ("", " 25% growing [red]trees\n")


def test_quick_work_adds_nothing_to_a_log(monkeypatch, capsys):
    monkeypatch.setattr(console_module, "SECONDS_BETWEEN_LINES", PATIENCE_SECONDS)
    with Console().showing_progress():
        report_progress("growing trees", 0.25)
    assert capsys.readouterr() == ("", "")


@pytest.mark.usefixtures("terminal")
def test_a_terminal_shows_the_activity_in_the_bar(capsys):
    console = Console()
    with console.bar():
        with console.showing_progress():
            report_progress("growing trees", 0.25)
        report_progress("outside the block", 0.5)
    shown = capsys.readouterr().err
    assert "growing trees" in shown
    assert "outside the block" not in shown


@pytest.mark.usefixtures("terminal")
def test_a_quiet_console_shows_nothing(capsys):
    with Console(quiet=True).showing_progress():
        report_progress("growing trees", 0.25)
    assert capsys.readouterr() == ("", "")


def test_progress_stops_and_the_work_goes_on_once_the_reader_has_left(monkeypatch):
    attempts = []

    class ClosedPipe(io.StringIO):
        def write(self, text):
            attempts.append(text)
            raise BrokenPipeError

    monkeypatch.setattr(sys, "stderr", ClosedPipe())
    console = Console()
    console.notify("first")
    console.notify("second")
    assert attempts == ["first\n"]
