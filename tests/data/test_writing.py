"""Writing results to files."""

import os
import stat
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook

from graphclust import InputError
from graphclust.data.writing import TABLES, check_contents, check_output, write_table
from graphclust.system.storage import replace_file

CLUSTERS = pd.DataFrame({"node": ["a", "b"], "cluster": [0, 1]})


def test_csv_text_cannot_run_in_a_spreadsheet():
    write_table(pd.DataFrame({"node": ["=1+1", "@SUM(A1)", "@handle", "-5"]}), Path("out.csv"))
    assert Path("out.csv").read_text().split() == ["node", "'=1+1", "'@SUM(A1)", "@handle", "-5"]


def sheet_rows(path, title="graphclust"):
    return list(load_workbook(path)[title].values)


@pytest.mark.parametrize("suffix", TABLES)
@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_replaced_file_keeps_its_mode_and_gets_a_new_time(suffix, mode):
    path = Path(f"out{suffix}")
    path.touch()
    path.chmod(mode)
    os.utime(path, (0, 0))
    write_table(CLUSTERS, path)
    assert stat.S_IMODE(path.stat().st_mode) == mode
    assert path.stat().st_mtime > 0


def test_the_draft_of_a_private_file_is_private_too():
    path = Path("out.csv")
    path.touch(mode=0o600)
    replace_file(path, lambda draft: draft.write_text(oct(stat.S_IMODE(draft.stat().st_mode))))
    assert path.read_text() == "0o600"


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_a_replaced_file_keeps_its_owner_and_group():
    path = Path("out.csv")
    path.touch()
    os.chown(path, 1234, 5678)
    write_table(CLUSTERS, path)
    assert (path.stat().st_uid, path.stat().st_gid) == (1234, 5678)


@pytest.mark.parametrize("target", ["june.xlsx", "blob"])
def test_a_link_is_written_through_in_the_format_of_its_own_name(target):
    Path("latest.xlsx").symlink_to(target)
    write_table(CLUSTERS, check_output("latest.xlsx", TABLES))
    assert Path("latest.xlsx").readlink() == Path(target)
    assert sheet_rows("latest.xlsx")[0] == ("node", "cluster")


def test_a_pipe_is_not_replaced_by_a_file():
    os.mkfifo("out.csv")
    with pytest.raises(InputError, match="device or a pipe"):
        check_output("out.csv", TABLES)


def test_a_read_only_file_is_refused(monkeypatch):
    Path("out.csv").touch(mode=0o444)
    # Root may write anything, so the answer is the one that the file's owner would get.
    monkeypatch.setattr(os, "access", lambda path, _: path.stat().st_mode & stat.S_IWUSR)
    with pytest.raises(InputError, match=r"out\.csv: it is read-only"):
        check_output("out.csv", TABLES)


@pytest.mark.parametrize("node", ["x" * 32_768, "🙂" * 16_384], ids=["letters", "emoji"])
def test_an_id_that_a_cell_would_cut_is_refused_before_and_after_the_fit(node):
    path = Path("out.xlsx")
    with pytest.raises(InputError, match="limit of 32,767 characters"):
        check_contents(path, [], ["a", node], 2)
    with pytest.raises(InputError, match="limit of 32,767 characters"):
        write_table(pd.DataFrame({"node": [node]}), path, ["node"])
    assert not path.exists()


def test_the_longest_id_is_kept_whole_and_a_longer_description_is_visibly_shortened():
    node = "x" * 32_767
    summary = pd.DataFrame({"most central nodes": [f"{node}; {node}"]})
    write_table(pd.DataFrame({"node": [node]}), Path("o.xlsx"), ["node"], lambda: {"s": summary})
    assert sheet_rows("o.xlsx")[1] == (node,)
    assert sheet_rows("o.xlsx", "s")[1] == (node[:-1] + "…",)


def test_a_table_wider_than_a_sheet_is_refused():
    with pytest.raises(InputError, match="16,385 columns do not fit"):
        write_table(pd.DataFrame(np.zeros((1, 16_385))), Path("out.xlsx"))
