import os
import shutil

import pytest

from graphclust.tracking.opening import open_tracker
from graphclust.tracking.settings import find_settings
from graphclust.tracking.store import _create_sqlite_store


@pytest.fixture(scope="session")
def blank_database(tmp_path_factory):
    """A store with no experiment of ours. Copying it is far quicker than creating one."""
    database = tmp_path_factory.mktemp("blank") / "mlflow.db"
    _create_sqlite_store(database)
    return database


@pytest.fixture
def track(blank_database):
    """Opens a tracker on a new store in the working folder."""
    shutil.copyfile(blank_database, "mlflow.db")
    return lambda: open_tracker(find_settings())


@pytest.fixture
def set_umask():
    original = os.umask(0o022)
    yield os.umask
    os.umask(original)
