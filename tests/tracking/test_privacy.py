"""A local store is for its user alone, unless its folder was set up for a team."""

import os
import stat
from pathlib import Path

import pytest

from graphclust.tracking.outbox import outbox_root
from graphclust.tracking.privacy import is_shared, new_file_mode
from graphclust.tracking.settings import find_settings


def is_open_to_group(path):
    """Return whether the user's group can reach and read a file, from the working folder."""
    can_reach = all(folder.stat().st_mode & stat.S_IXGRP for folder in path.parents[:-1])
    return can_reach and bool(path.stat().st_mode & stat.S_IRGRP)


def save_artifacts(track):
    def write_model(path):
        path.mkdir()
        (path / "ids.txt").write_text("ids")

    with track() as tracker, tracker.start("first", {}, {}) as run:
        run.save("model", write_model)
        run.save("ids.txt", lambda path: path.write_text("ids"))


@pytest.mark.parametrize(
    ("folder_mode", "is_open"), [(None, False), (0o755, False), (0o775, False), (0o2775, True)]
)
def test_artifacts_are_private_outside_a_teams_folder(folder_mode, is_open, track, set_umask):
    set_umask(0o002)
    if folder_mode is not None:
        Path("mlartifacts").mkdir()
        Path("mlartifacts").chmod(folder_mode)
    save_artifacts(track)
    assert [is_open_to_group(path) for path in Path().rglob("ids.txt")] == [is_open, is_open]
    if folder_mode is not None:
        assert stat.S_IMODE(Path("mlartifacts").stat().st_mode) == folder_mode


def test_artifacts_that_wait_in_the_outbox_are_private(track, set_umask):
    Path("mlartifacts").touch()
    save_artifacts(track)
    assert [is_open_to_group(path) for path in Path().rglob("ids.txt")] == [False, False]


def test_a_new_database_is_private_outside_a_teams_folder(blank_database):
    assert stat.S_IMODE(blank_database.stat().st_mode) == 0o600
    Path().chmod(0o2770)
    assert new_file_mode(Path()) == 0o666


@pytest.mark.parametrize(
    ("mode", "expected"), [(0o755, False), (0o775, True), (0o757, True), (0o1777, False)]
)
def test_a_folder_that_another_group_may_write_to_is_a_teams(mode, expected, monkeypatch):
    Path().chmod(mode)
    monkeypatch.setattr(os, "getegid", lambda: Path().stat().st_gid + 1)
    assert is_shared(Path()) == expected


def test_a_teammate_has_an_outbox_of_their_own(track, monkeypatch):
    track().close()
    teammate = os.geteuid() + 1
    monkeypatch.setattr(os, "geteuid", lambda: teammate)
    monkeypatch.setattr(os, "access", lambda path, mode: False)
    assert outbox_root(find_settings()).is_relative_to(Path(f".graphclust-{teammate}").resolve())
