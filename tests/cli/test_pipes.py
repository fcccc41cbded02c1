"""Output that is piped to a program that stops reading, such as ``head``."""

import os
import sys

import pytest

from graphclust.cli.pipes import outlive_closed_pipes


@pytest.mark.parametrize("name", ["stdout", "stderr"])
def test_printing_goes_on_after_the_reader_has_left(name, monkeypatch):
    read_end, write_end = os.pipe()
    with (
        os.fdopen(write_end, "w", encoding="latin-1", buffering=1) as pipe,
        monkeypatch.context() as patch,
    ):
        patch.setattr(sys, "stdout", None)
        patch.setattr(sys, "stderr", None)
        patch.setattr(sys, name, pipe)
        outlive_closed_pipes()
        stream = getattr(sys, name)

        print("é", file=stream)
        assert os.read(read_end, 10) == b"\xe9\n"
        os.close(read_end)
        assert stream.write("unread\n") == 7
        stream.close()
