"""Every use of a name that is not part of Ray's public API.

Ray may change these names in any release. So ``pyproject.toml`` allows only the minor release that
is tested, and ``tests/experiments/backend/test_ray_internals.py`` fails if one of them disappears.

None of them has a fallback, on purpose. If a name is missing, starting Ray must fail: to carry on
without these changes would make network requests that the user did not ask for.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from ray._private import ray_constants, utils
from ray._private.node import Node
from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]


def without_dashboard() -> AbstractContextManager[None]:
    """Keep Ray from starting its dashboard process during the block.

    Ray starts that process even with ``include_dashboard=False`` and usage statistics turned off,
    and it requests the metadata addresses of three cloud providers. Tune does not need it.
    """
    return _replace_attribute(Node, "start_api_server", _do_nothing)


def without_autoscaler() -> AbstractContextManager[None]:
    """Keep Ray from starting its autoscaler during the block, which one machine never needs."""
    return _replace_attribute(Node, "start_monitor", _do_nothing)


def without_log_monitor() -> AbstractContextManager[None]:
    """Keep Ray from starting the process that relays workers' logs, which we do not read."""
    return _replace_attribute(Node, "start_log_monitor", _do_nothing)


def without_sigterm_handler() -> AbstractContextManager[None]:
    """Keep Ray from installing its handler of SIGTERM during the block.

    That handler aborts the process, which would leave MLflow runs open.
    """
    return _replace_attribute(utils, "set_sigterm_handler", _do_nothing)


def single_machine_mode() -> AbstractContextManager[None]:
    """Make Ray use the loopback address in this process during the block.

    Ray sets this constant from ``RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER`` when it is imported, so
    changing that variable afterwards reaches only the processes that Ray starts.
    """
    return _replace_attribute(ray_constants, "ENABLE_RAY_CLUSTER", False)


def without_uv_environment() -> AbstractContextManager[None]:
    """Keep Ray from repeating the ``uv run`` that started this process, during the block.

    Ray would upload the working folder, with the user's data, and build an environment from it for
    the workers. That fails in a project's subfolder, and in a large folder. Ray sets this constant
    from the variable of the same name when it is imported.
    """
    return _replace_attribute(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False)


def forget_token() -> None:
    """Make Ray look for its authentication token again, which it otherwise does once a process."""
    AuthenticationTokenLoader.instance().reset_cache()


def temp_folder_option(folder: Path) -> dict[str, Any]:
    """Return the keyword of ``ray.init`` that puts Ray's sockets and logs in `folder`."""
    return {"_temp_dir": str(folder)}


def trial_actor(trial: Any) -> Any:
    """Return the actor that is running a Tune trial, so that it can be killed."""
    return trial.temporary_state.ray_actor


@contextmanager
def _replace_attribute(owner: object, name: str, replacement: object) -> Iterator[None]:
    """Replace an attribute during the block, or raise AttributeError if it does not exist."""
    original = getattr(owner, name)
    setattr(owner, name, replacement)
    try:
        yield
    finally:
        setattr(owner, name, original)


def _do_nothing(*_args: object, **_kwargs: object) -> None:
    """Stand in for a function of Ray that must not run."""
