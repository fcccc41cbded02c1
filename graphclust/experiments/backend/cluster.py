"""Joining a Ray cluster, and finding out whether its nodes can run the jobs."""

import socket
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib.metadata import version
from typing import Any
from urllib.parse import urlsplit

import ray
from ray import cloudpickle
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from graphclust.errors import InputError
from graphclust.experiments.backend.pickling import methods_pickled_by_value
from graphclust.experiments.backend.resources import Machine, gpu_problem, this_machine
from graphclust.experiments.backend.scaling import declared_gpus, live_nodes, worker_nodes
from graphclust.experiments.backend.session import initialised_ray, ray_environment
from graphclust.experiments.setup.job import Job

# A judgement: long enough for a slow network, and short enough to wait for after a typing mistake.
CONNECT_TIMEOUT_SECONDS = 10


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Be connected to the cluster at `address` during the block.

    A connection that existed before the block is left open.
    """
    if ray.is_initialized():
        current = ray.get_runtime_context().gcs_address
        if address not in ("auto", current):
            raise InputError(f"This process is joined to the Ray at {current}, not {address}.")
        yield
    else:
        _check_reachable(address)
        with ray_environment(), initialised_ray(address=address):
            yield


def has_other_nodes() -> bool:
    """Return whether the cluster has a live node besides this one."""
    return len(live_nodes()) > 1


def list_machines(jobs: Sequence[Job], look_for_gpus: bool, remote: bool) -> list[Machine]:
    """Describe each node that has a CPU for trials.

    If the nodes are `remote`, each is asked to load the jobs' methods, and the cluster is refused
    if one cannot. Otherwise this machine is the only node.
    """
    nodes = worker_nodes()
    if not nodes:
        raise InputError("No node of the Ray cluster has a CPU to give. Start a worker first.")
    hardware = _probe_nodes(nodes, jobs, look_for_gpus) if remote else [this_machine(look_for_gpus)]
    machines = [_as_declared(node, machine) for node, machine in zip(nodes, hardware, strict=True)]
    if gpu_problem(machines):
        # Ray chooses each trial's GPU, and would choose that one too.
        return [replace(machine, gpus=0) for machine in machines]
    return machines


def _as_declared(node: Mapping[str, Any], hardware: Machine) -> Machine:
    """Give a machine the counts that its node was started with, by which Ray schedules."""
    gpus = declared_gpus(node)
    problem = ""
    if gpus and hardware.gpu_problem:
        problem = (
            f"Ray offers a GPU on {node['NodeManagerHostname']} that cannot be used, so none of "
            f"the cluster's is. {hardware.gpu_problem}"
        )
    cpus = max(1, int(node["Resources"]["CPU"]))
    return replace(hardware, cpus=cpus, gpus=gpus, gpu_problem=problem)


def _check_reachable(address: str) -> None:
    """Refuse an address at which nothing answers, which Ray would keep trying for minutes."""
    if address == "auto":
        return
    if "://" in address:
        raise InputError(
            "The address must be the head's HOST:PORT, or auto. Ray Client is not supported: run "
            "the command on a node of the cluster."
        )
    try:
        head = urlsplit(f"//{address}")
        if not (head.hostname and head.port):
            raise ValueError("Give HOST:PORT, or auto")
        socket.create_connection((head.hostname, head.port), CONNECT_TIMEOUT_SECONDS).close()
    except (OSError, ValueError) as error:
        raise InputError(f"No Ray cluster answers at {address}: {error}.") from None


def _probe_nodes(
    nodes: Sequence[Mapping[str, Any]], jobs: Sequence[Job], look_for_gpus: bool
) -> list[Machine]:
    """Run a task on each node that loads the methods and describes the node's hardware."""
    probe = _make_probe(jobs, look_for_gpus)
    pending = []
    for node in nodes:
        on_node = NodeAffinitySchedulingStrategy(node["NodeID"], soft=True)
        pending.append(probe.options(scheduling_strategy=on_node).remote())
    answers = ray.get(pending)
    problems = [
        f"{node['NodeManagerHostname']} ({node['NodeManagerAddress']}) {answer}"
        for node, answer in zip(nodes, answers, strict=True)
        if isinstance(answer, str)
    ]
    if problems:
        raise InputError(
            f"{len(problems)} of {len(nodes)} Ray workers cannot run this. {problems[0]}. "
            "Install the same packages on every node, or give the method as file.py:Class, "
            "which is sent along."
        )
    return list(answers)


def _make_probe(jobs: Sequence[Job], look_for_gpus: bool) -> Any:
    """Make a Ray task that returns its node's `Machine`, or text that says what the node lacks."""
    with methods_pickled_by_value(jobs):
        pickled_methods = {job.name: cloudpickle.dumps(job.method) for job in jobs}
    driver_version = version("graphclust")

    # Ray sends the code of a nested function, so this runs even on a node without graphclust.
    def probe() -> Machine | str:
        loading = "graphclust"
        try:
            node_version = version("graphclust")
            if node_version != driver_version:
                return f"has graphclust {node_version}, where this command has {driver_version}"
            from graphclust.experiments.backend.resources import this_machine

            for name, pickled in pickled_methods.items():
                loading = name
                cloudpickle.loads(pickled)
        except (Exception, SystemExit) as error:
            return f"cannot load {loading} ({type(error).__name__}: {error})"
        return this_machine(look_for_gpus)

    # A process that has looked at the GPUs cannot be confined to one of them afterwards, so it has
    # to exit after this call. To Ray, 0 means no limit.
    max_calls = 1 if look_for_gpus else 0
    return ray.remote(num_cpus=0, max_calls=max_calls)(probe)
