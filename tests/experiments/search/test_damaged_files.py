"""A damaged file in a study's folder costs no more than what it held."""

import json
import re
import shutil
import stat
from pathlib import Path

import numpy as np
import pytest

import graphclust
from graphclust import InputError
from graphclust.core.checkpoints import Checkpoint
from graphclust.experiments.search.checkpoint_files import read_checkpoint, write_checkpoint
from graphclust.experiments.search.store import StudyFolder, read_study

FIRST_RELEASE = Path(__file__).parents[2] / "compatibility" / "fixtures" / "state"
CHECKPOINT = Checkpoint(step=3, state=b"weights\nand more", seconds=1.5)
PATH = Path("0.checkpoint")


def test_a_checkpoint_is_read_as_it_was_written():
    write_checkpoint(PATH, CHECKPOINT)
    assert read_checkpoint(PATH) == CHECKPOINT


def test_a_checkpoint_that_is_cut_off_anywhere_starts_its_trial_again(caplog):
    with StudyFolder.create("first") as folder:
        path = folder.path / PATH
        write_checkpoint(path, CHECKPOINT)
        content = path.read_bytes()
        for length in range(len(content)):
            path.write_bytes(content[:length])
            assert folder.load_checkpoint(0) is None
    assert f"{path} is damaged" in caplog.text
    assert not path.exists()


@pytest.mark.parametrize("length", [10, 44, 46, 1000, -1])
def test_a_checkpoint_of_the_first_release_is_used_only_if_it_is_whole(length):
    content = next(FIRST_RELEASE.rglob("*.checkpoint")).read_bytes()
    PATH.write_bytes(content)
    assert read_checkpoint(PATH).step > 0
    PATH.write_bytes(content[:length])
    assert read_checkpoint(PATH) is None


@pytest.mark.parametrize("length", [0, 20, -1])
def test_clusters_that_are_cut_off_lose_their_vote(length, caplog):
    with StudyFolder.create("first") as folder:
        path = folder.path / "0.npy"
        np.save(path, np.arange(10))
        path.write_bytes(path.read_bytes()[:length])
        assert folder._load_labels(0) is None
    assert f"{path} is damaged" in caplog.text


@pytest.mark.parametrize(
    "content",
    ["", '{"version": 2, "na', "[]", "{}", "[" * 100_000, json.dumps({"version": 2, "name": "x"})],
    ids=["empty", "cut off", "a list", "no keys", "nested", "too few keys"],
)
def test_a_damaged_description_stops_only_its_own_study(content):
    shutil.copytree(FIRST_RELEASE / "studies", ".graphclust/studies")
    with StudyFolder.create("broken") as folder:
        path = folder.path / "study.json"
        path.write_text(content)

    assert read_study("finished")[0]["name"] == "finished"
    with pytest.raises(InputError, match="Did you mean 'finished'"):
        graphclust.resume("finishd")
    with pytest.raises(InputError, match=f"Cannot read {re.escape(str(path))}"):
        graphclust.resume("broken")


def test_only_the_user_can_open_the_state_folder():
    with StudyFolder.create("first") as folder:
        folders = [Path(".graphclust"), folder.path.parent, folder.path]
    assert [stat.S_IMODE(path.stat().st_mode) for path in folders] == [0o700] * 3
