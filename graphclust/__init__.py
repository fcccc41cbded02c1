"""Cluster attributed graphs, tune without labels, and track every trial."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from graphclust.clusterer import Clusterer as Clusterer
    from graphclust.data import Dataset as Dataset
    from graphclust.data import datasets as datasets
    from graphclust.data import generate as generate
    from graphclust.data import load as load
    from graphclust.errors import GraphclustError as GraphclustError
    from graphclust.errors import InputError as InputError
    from graphclust.errors import TrialError as TrialError
    from graphclust.experiments.benching.running import bench as bench
    from graphclust.experiments.measuring import dissimilarity as dissimilarity
    from graphclust.experiments.reporting import write_report as write_report
    from graphclust.experiments.resuming import resume as resume
    from graphclust.experiments.running import run as run
    from graphclust.experiments.tuning import tune as tune
    from graphclust.graph import Column as Column
    from graphclust.graph import Graph as Graph
    from graphclust.pairwise import PairwiseClusterer as PairwiseClusterer
    from graphclust.params import Choice as Choice
    from graphclust.params import Float as Float
    from graphclust.params import Int as Int
    from graphclust.params import param as param
    from graphclust.pretraining import Pretrained as Pretrained
    from graphclust.registry import get_method as get_method
    from graphclust.registry import methods as methods
    from graphclust.tracking.opening import sync as sync
    from graphclust.tracking.server import ui as ui
    from graphclust.training import IterativeClusterer as IterativeClusterer
    from graphclust.training import Step as Step
    from graphclust.training import Training as Training

# Names resolve on first use, so that `--help` is instant and methods import without Ray or MLflow.
_EXPORTS = {
    "clusterer": ["Clusterer"],
    "data": ["Dataset", "datasets", "generate", "load"],
    "errors": ["GraphclustError", "InputError", "TrialError"],
    "experiments.benching.running": ["bench"],
    "experiments.measuring": ["dissimilarity"],
    "experiments.reporting": ["write_report"],
    "experiments.resuming": ["resume"],
    "experiments.running": ["run"],
    "experiments.tuning": ["tune"],
    "graph": ["Column", "Graph"],
    "pairwise": ["PairwiseClusterer"],
    "params": ["Choice", "Float", "Int", "param"],
    "pretraining": ["Pretrained"],
    "registry": ["get_method", "methods"],
    "tracking.opening": ["sync"],
    "tracking.server": ["ui"],
    "training": ["IterativeClusterer", "Step", "Training"],
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_MODULE_OF)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'graphclust' has no attribute {name!r}")
        return getattr(import_module(f"graphclust.{_MODULE_OF[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
