import json
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from click.testing import CliRunner
from hypothesis import settings
from threadpoolctl import threadpool_limits

import graphclust
from graphclust.cli import main
from graphclust.memo import memo
from graphclust.system.garbage import collect_garbage_less_often

# Ray reads this as it is imported, and then listens on loopback alone.
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
# Tests also use MLflow directly, which would send telemetry and fetch its model catalogue.
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ["MLFLOW_MODEL_CATALOG_URI"] = ""

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")

DATA = Path(os.environ["GRAPHCLUST_DATA"]).resolve() if os.environ.get("GRAPHCLUST_DATA") else None
FORKED_WORKERS = str(Path(__file__).with_name("forked_workers.py"))


def pytest_configure():
    collect_garbage_less_often()


def pytest_collection_modifyitems(items):
    """Run the slow files and folders first, so that no core is left idle at the end."""
    slow = {
        "backend",
        "compatibility",
        "docs",
        "experiments",
        "plugins",
        "test_plugin_path.py",
        "tracking",
    }
    items.sort(key=lambda item: slow.isdisjoint({item.path.name, item.path.parent.name}))


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")


@pytest.fixture(scope="session", autouse=True)
def private_environment(tmp_path_factory):
    """A second guard: this file stops Ray asking for cloud metadata even if ours should fail."""
    home = tmp_path_factory.mktemp("home")
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    # The port is held but never listened on, so that no test can download a real dataset.
    with pytest.MonkeyPatch.context() as patch, socket.socket() as nowhere:
        nowhere.bind(("127.0.0.1", 0))
        patch.setenv("GRAPHCLUST_MIRROR", f"http://127.0.0.1:{nowhere.getsockname()[1]}")
        patch.setenv("GRAPHCLUST_CACHE", str(home / "cache"))
        patch.setenv("no_proxy", "127.0.0.1")
        patch.setenv("HOME", str(home))
        for name in (
            "MLFLOW_TRACKING_URI",
            "MLFLOW_EXPERIMENT_NAME",
            "GRAPHCLUST_DATA",
            "GRAPHCLUST_STATE",
            "RAY_ADDRESS",
        ):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    memo.clear()


@pytest.fixture(scope="session")
def migrated_tables():
    """A database in memory that gets the tables of the first MLflow store that a test creates."""
    with closing(sqlite3.connect(":memory:", check_same_thread=False)) as database:
        yield database


@pytest.fixture(autouse=True)
def migrate_only_once(migrated_tables, monkeypatch):
    """Copy a new SQLite store's empty tables, since MLflow takes seconds to build them.

    All of graphclust's own part in creating a store still runs. The first store of a session, and
    each that another process creates, is built by MLflow.
    """
    # Tests that do not use MLflow should not wait for its import.
    mlflow_database = sys.modules.get("mlflow.store.db.utils")
    if mlflow_database is None:
        return
    build_tables = mlflow_database._initialize_tables

    def build_or_copy_tables(engine):
        if engine.name != "sqlite" or not mlflow_database._is_empty_database(engine):
            build_tables(engine)
            return
        with closing(sqlite3.connect(engine.url.database)) as database:
            if migrated_tables.execute("SELECT * FROM sqlite_master").fetchall():
                migrated_tables.backup(database)
            else:
                build_tables(engine)
                database.backup(migrated_tables)

    monkeypatch.setattr(mlflow_database, "_initialize_tables", build_or_copy_tables)


@pytest.fixture(scope="session")
def serving_forks(private_environment):
    """A context manager that runs the server of forked_workers.py, after any start of a command.

    It yields the launcher that Ray is to use, and the variables that the launcher needs.
    """

    @contextmanager
    def serving_forks(start_of_command=()):
        # The path of a socket must be short.
        with (
            tempfile.TemporaryDirectory(dir="/tmp") as folder,
            socket.socket(socket.AF_UNIX) as listener,
        ):
            path = f"{folder}/socket"
            listener.bind(path)
            listener.listen()
            descriptor = listener.fileno()
            command = [*start_of_command, sys.executable, FORKED_WORKERS, "serve", str(descriptor)]
            with subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=[descriptor]):
                # If the server fails, a worker is then refused rather than left waiting.
                listener.close()
                yield FORKED_WORKERS, {"FORKED_WORKERS_SOCKET": path}

    return serving_forks


@pytest.fixture(scope="session")
def fork_server(serving_forks):
    with serving_forks() as launcher_and_variables:
        yield launcher_and_variables


@pytest.fixture(scope="session")
def quick_ray(fork_server):
    """A context manager that runs a real Ray, whose workers start in a moment."""
    from ray._private import ray_constants

    from graphclust.experiments.backend.resources import Machine
    from graphclust.experiments.backend.session import ray_session
    from graphclust.system.limits import GB

    launcher, variables = fork_server

    @contextmanager
    def quick_ray(cpus=1, gpus=0):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(ray_constants, "SETUP_WORKER_FILENAME", launcher)
            for name, value in variables.items():
                patch.setenv(name, value)
            with ray_session(Machine(cpus=cpus, ram_bytes=8 * GB, gpus=gpus)):
                yield

    return quick_ray


@pytest.fixture
def two_threads():
    """Give the numerical libraries two threads, where `make test` gives them one."""
    torch_threads = torch.get_num_threads()
    with threadpool_limits(2):
        torch.set_num_threads(2)
        yield
    torch.set_num_threads(torch_threads)


@pytest.fixture
def real_data(monkeypatch):
    if DATA is None:
        pytest.skip("set GRAPHCLUST_DATA to a folder of the named datasets")
    monkeypatch.setenv("GRAPHCLUST_DATA", str(DATA))


@pytest.fixture(scope="session")
def easy():
    return graphclust.generate(120, 3, degree=10, homophily=0.85, n_features=60, signal=0.6)


@pytest.fixture(scope="session")
def toy():
    """The name of a method in toy_methods.py."""
    return lambda name: f"{Path(__file__).with_name('toy_methods.py')}:{name}"


@pytest.fixture
def save_npz():
    def save(path, adjacency, features=None, **arrays):
        for prefix, matrix in (("adj", adjacency), ("attr", features)):
            if matrix is not None:
                csr = sp.csr_array(matrix)
                for part in ("data", "indices", "indptr", "shape"):
                    arrays.setdefault(f"{prefix}_{part}", getattr(csr, part))
        np.savez(path, **arrays)
        return str(path)

    return save


@pytest.fixture
def cli():
    return lambda *arguments: CliRunner().invoke(main, [str(word) for word in arguments])


@pytest.fixture
def cli_json(cli):
    def invoke(*arguments):
        result = cli(*arguments, "--json")
        assert result.exit_code == 0, result.output or result.exception
        return json.loads(result.stdout)

    return invoke


@pytest.fixture
def store():
    """Opens the MLflow store of the working folder."""
    from mlflow import MlflowClient

    class Store(MlflowClient):
        def runs(self, kind):
            experiment = self.get_experiment_by_name("graphclust").experiment_id
            found = self.search_runs([experiment], f"tags.kind = '{kind}'")
            return sorted(found, key=lambda run: run.info.start_time)

        def artifact(self, run_id, name):
            return Path(self.download_artifacts(run_id, name))

    return lambda uri=None: Store(uri or f"sqlite:///{Path('mlflow.db').resolve()}")


@pytest.fixture(scope="module")
def browser():
    """A Chromium that can reach nothing but this machine."""
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("needs Chromium")
    offline = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=offline)
        yield browser
        browser.close()


@pytest.fixture(scope="session")
def free_port():
    def find():
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            return probe.getsockname()[1]

    return find


@pytest.fixture
def install(monkeypatch, tmp_path):
    """Makes `source` look like an installed package whose class Smooth is the method `name`."""

    def install(package, name, source):
        info = tmp_path / f"{package}-1.0.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Name: {package}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[graphclust.methods]\n{name} = {package}:Smooth\n")
        (tmp_path / f"{package}.py").write_text(source)
        monkeypatch.syspath_prepend(tmp_path)

    return install


@pytest.fixture(scope="session")
def mounted():
    """The start of a command that sees an empty disk of `size` in place of `folder`."""
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("needs Linux's user namespaces")
    script = 'mount -t tmpfs -o size="$1" none "$0" && shift && exec "$@"'
    return lambda folder, size: ["unshare", "-rm", "sh", "-c", script, str(folder), size]
