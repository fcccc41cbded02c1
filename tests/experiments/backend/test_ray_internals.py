"""The private names of Ray that graphclust relies on. None of these tests starts Ray.

If one fails after Ray is upgraded, adapt ``ray_internals.py``. Then run ``test_embedded_ray.py``,
which shows whether a study still stays on this machine.
"""

import inspect
import re
from pathlib import Path

import pytest
import ray
from ray._private import ray_constants, services, utils, worker
from ray._private.node import Node
from ray.tune.experiment import Trial

import graphclust
from graphclust.experiments.backend import ray_internals

REMEDY = f"Ray {ray.__version__} has changed a private name. Adapt {ray_internals.__name__}."


@pytest.mark.parametrize(
    ("replace_it", "owner", "name", "used_by"),
    [
        (ray_internals.without_dashboard, Node, "start_api_server", Node.start_head_processes),
        (ray_internals.without_autoscaler, Node, "start_monitor", Node.start_head_processes),
        (ray_internals.without_log_monitor, Node, "start_log_monitor", Node.start_ray_processes),
        (ray_internals.without_sigterm_handler, utils, "set_sigterm_handler", ray.init),
        (ray_internals.single_machine_mode, ray_constants, "ENABLE_RAY_CLUSTER", services),
        (
            ray_internals.without_uv_environment,
            ray_constants,
            "RAY_ENABLE_UV_RUN_RUNTIME_ENV",
            worker._maybe_modify_runtime_env,
        ),
    ],
    ids=["dashboard", "autoscaler", "logs", "sigterm", "loopback", "uv"],
)
def test_ray_still_uses_each_name_that_we_replace(replace_it, owner, name, used_by, monkeypatch):
    assert hasattr(owner, name), REMEDY
    assert f".{name}" in inspect.getsource(used_by), REMEDY

    original = object()
    monkeypatch.setattr(owner, name, original)
    with replace_it():
        assert getattr(owner, name) is not original
    assert getattr(owner, name) is original


def test_a_missing_name_is_an_error_and_not_a_lapse_of_the_guard(monkeypatch):
    monkeypatch.delattr(Node, "start_api_server")
    with pytest.raises(AttributeError, match="start_api_server"), ray_internals.without_dashboard():
        pytest.fail("Ray would have been started unguarded.")


def test_ray_init_still_takes_a_temp_folder(tmp_path):
    (keyword,) = ray_internals.temp_folder_option(tmp_path)
    assert f'kwargs.pop("{keyword}"' in inspect.getsource(ray.init), REMEDY


def test_a_tune_trial_still_holds_its_actor():
    assert "self.temporary_state.ray_actor = " in inspect.getsource(Trial), REMEDY


def test_no_other_module_uses_a_private_name_of_ray():
    private_name = re.compile(r"\bray(\.\w+)*\._[a-z]|\b_temp_dir\b|\btemporary_state\b")
    sources = Path(graphclust.__file__).parent.rglob("*.py")
    users = [path.name for path in sources if private_name.search(path.read_text("utf-8"))]
    assert users == ["ray_internals.py"]
