"""Waiting for the workers of a cluster that starts them only when they are asked for."""

import logging
import time
from collections.abc import Mapping
from typing import Any

import ray
from ray.util import placement_group, remove_placement_group

from graphclust.errors import InputError, counted

# A judgement: a cloud takes several minutes to start a machine and to fetch its image.
WAIT_MINUTES = 15
POLL_SECONDS = 1.0
# Ray gives this label to the nodes that its cluster launcher or KubeRay starts.
NODE_GROUP_LABEL = "ray.io/node-group"


def live_nodes() -> list[dict[str, Any]]:
    """Return Ray's description of each node that is alive."""
    return [node for node in ray.nodes() if node["Alive"]]


def worker_nodes() -> list[dict[str, Any]]:
    """Return the live nodes that have a CPU for trials."""
    return [node for node in live_nodes() if node["Resources"].get("CPU")]


def declared_gpus(node: Mapping[str, Any]) -> int:
    """Return the number of GPUs that a node was started with."""
    return int(node["Resources"].get("GPU", 0))


def wait_for_workers(gpus: int) -> None:
    """Return once the cluster has a worker, and `gpus` GPUs, unless it cannot be expected to grow.

    A cluster can be expected to grow if an autoscaler may manage it, or if it has no worker yet.
    """
    if _has_workers(gpus):
        return
    is_managed = any(NODE_GROUP_LABEL in node["Labels"] for node in live_nodes())
    if worker_nodes() and not is_managed:
        return

    wanted = counted(gpus, "GPU") if gpus else "a worker"
    logging.getLogger("graphclust").warning(
        f"Waiting up to {WAIT_MINUTES} minutes for the Ray cluster to have {wanted}."
    )
    # An autoscaler starts nodes for a reservation that is pending. Its `request_resources` is not
    # used, because that would replace the request of any other program on the cluster.
    bundles = [{"GPU": 1.0}] * gpus if gpus else [{"CPU": 1.0}]
    reservation = placement_group(bundles)
    deadline = time.monotonic() + 60 * WAIT_MINUTES
    try:
        while not _has_workers(gpus):
            if time.monotonic() > deadline:
                raise InputError(
                    f"The Ray cluster did not get {wanted} in {WAIT_MINUTES} minutes. Start its "
                    "workers first, or see what `ray status` says of its autoscaler."
                )
            time.sleep(POLL_SECONDS)
    finally:
        remove_placement_group(reservation)


def _has_workers(gpus: int) -> bool:
    """Return whether there is a worker, and the workers have `gpus` GPUs among them."""
    nodes = worker_nodes()
    return bool(nodes) and sum(declared_gpus(node) for node in nodes) >= gpus
