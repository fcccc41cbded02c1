"""Starting Ray so that it stays on this machine and leaves nothing behind."""

import faulthandler
import logging
import os
import secrets
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import ray

from graphclust.errors import GraphclustError
from graphclust.experiments.backend import OWN_WORKER_VARIABLE, ray_internals
from graphclust.experiments.backend.resources import Machine
from graphclust.experiments.fit.interrupts import uninterrupted

# The path of a Unix socket may have at most 107 bytes. Ray adds about 65 to the folder that it is
# given, and the names of our scratch folder and of Ray's folder in it take the rest.
MAX_TMPDIR_BYTES = 24

# A Ray Job sets these, to name its cluster and its files there. Another Ray has no use for them.
_RAY_JOB_VARIABLES = ("RAY_ADDRESS", "RAY_JOB_CONFIG_JSON_ENV_VAR")

# Settings of Ray and Tune that apply unless the user has set the variable.
_DEFAULT_VARIABLES = {
    # Send no usage statistics.
    "RAY_USAGE_STATS_ENABLED": "0",
    # This handler would print a native stack trace on SIGTERM.
    "RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1",
    # Tune's newer console output prints a banner on standard output, even with verbose=0.
    "RAY_AIR_NEW_OUTPUT": "0",
    # Results go to MLflow, so Tune's CSV, JSON and TensorBoard logs would only cost time.
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    # A worker has nothing to save, so wait only a second before killing one that is told to stop.
    "TUNE_FORCE_TRIAL_CLEANUP_S": "1",
    # Nothing reads Tune's snapshots of the experiment, so in effect never take one.
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000000",
    # The plan reports each failure itself.
    "TUNE_PRINT_ALL_TRIAL_ERRORS": "0",
    # Tune warns about hooks that take long, and ours may wait for the MLflow store.
    "TUNE_WARN_THRESHOLD_S": "3600",
}

# Settings that apply whatever the user has set.
_REQUIRED_VARIABLES = {
    # With its own handler, Tune returns from Ctrl-C as though the study had finished.
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
}


@contextmanager
def ray_session(machine: Machine) -> Iterator[Path]:
    """Run Ray on `machine` during the block, unless it is running already.

    Yields a scratch folder, which only this user can enter, and which is deleted afterwards.
    """
    with ExitStack() as stack:
        stack.enter_context(ray_environment())
        scratch = Path(stack.enter_context(_scratch_folder()))
        if not ray.is_initialized():
            stack.enter_context(_embedded_ray(machine, scratch))
        yield scratch


def ray_environment() -> AbstractContextManager[None]:
    """Set the environment variables that configure Ray and Tune during the block."""
    defaults = {name: value for name, value in _DEFAULT_VARIABLES.items() if name not in os.environ}
    return _temporary_environment(defaults | _REQUIRED_VARIABLES)


@contextmanager
def initialised_ray(**options: Any) -> Iterator[None]:
    """Call ``ray.init(**options)`` before the block, and ``ray.shutdown`` after it."""
    ray_logger = logging.getLogger("ray")
    original_log_level = ray_logger.level
    had_faulthandler = faulthandler.is_enabled()
    has_uv_setting = "RAY_ENABLE_UV_RUN_RUNTIME_ENV" in os.environ
    uv_default = nullcontext() if has_uv_setting else ray_internals.without_uv_environment()
    try:
        # Ray would leave processes behind if it were interrupted while starting or stopping.
        with uninterrupted(), ray_internals.without_sigterm_handler(), uv_default:
            try:
                ray.init(log_to_driver=False, logging_level=logging.CRITICAL, **options)
            except Exception as error:
                raise GraphclustError(f"Cannot use Ray ({options['address']}): {error}") from error
        yield
    finally:
        with uninterrupted():
            ray.shutdown(wait_for_processes=True)
            # Ray does not undo these changes, which would outlast it in the host program.
            ray_logger.setLevel(original_log_level)
            if not had_faulthandler:
                faulthandler.disable()


@contextmanager
def _embedded_ray(machine: Machine, scratch: Path) -> Iterator[None]:
    """Run a Ray of our own, which neither listens nor connects beyond the loopback address."""
    variables = {
        # Despite its name, this makes every port listen on loopback on Linux too.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        OWN_WORKER_VARIABLE: "1",
        # Workers must find the same modules as this process, such as a plugin's helpers.
        "PYTHONPATH": os.pathsep.join(str(Path(entry).resolve()) for entry in sys.path),
    }
    if machine.gpus and machine.gpu_problem:
        variables["CUDA_VISIBLE_DEVICES"] = _visible_devices(machine.gpu_indices)
    with (
        _temporary_environment(variables, without=_RAY_JOB_VARIABLES),
        _own_token(),
        ray_internals.single_machine_mode(),
        ray_internals.without_dashboard(),
        ray_internals.without_autoscaler(),
        ray_internals.without_log_monitor(),
        initialised_ray(
            address="local",
            num_cpus=machine.cpus,
            num_gpus=machine.gpus,
            # Ray would otherwise look for a TPU, and request cloud metadata if it found one.
            resources={"TPU": 0},
            include_dashboard=False,
            # Ray opens its folder to all users, so it must lie inside one that they cannot enter.
            **ray_internals.temp_folder_option(scratch / "ray"),
        ),
    ):
        yield


@contextmanager
def _own_token() -> Iterator[None]:
    """Give Ray a new authentication token for the block, so that it writes none to ``~/.ray``."""
    with _temporary_environment({"RAY_AUTH_TOKEN": secrets.token_hex()}):
        ray_internals.forget_token()
        try:
            yield
        finally:
            ray_internals.forget_token()


def _visible_devices(indices: Sequence[int]) -> str:
    """Return the ``CUDA_VISIBLE_DEVICES`` that shows only these of the GPUs that are visible."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is None:
        return ",".join(str(index) for index in indices)
    names = visible.split(",")
    return ",".join(names[index] for index in indices)


def _scratch_folder() -> tempfile.TemporaryDirectory[str]:
    """Make a temporary folder whose path is short enough to hold Ray's sockets."""
    parent = os.environ.get("RAY_TMPDIR", tempfile.gettempdir())
    if os.name == "posix" and len(os.fsencode(parent)) > MAX_TMPDIR_BYTES:
        parent = "/tmp"
    return tempfile.TemporaryDirectory(prefix="gc-", dir=parent, ignore_cleanup_errors=True)


@contextmanager
def _temporary_environment(
    variables: Mapping[str, str], without: Sequence[str] = ()
) -> Iterator[None]:
    """Set `variables` during the block, and unset those in `without`.

    The whole environment is restored afterwards, because Ray sets variables of its own.
    """
    original = dict(os.environ)
    try:
        os.environ.update(variables)
        for name in without:
            os.environ.pop(name, None)
        yield
    finally:
        for name in os.environ.keys() - original.keys():
            del os.environ[name]
        os.environ.update(original)
