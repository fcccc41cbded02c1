"""Cluster attributed graphs, tune without labels, and track every trial.

To cluster a graph, start with `load` and `run`. `tune` searches a method's parameters, and `bench`
compares methods across datasets. `predict` places new nodes, and `load_result` brings back a
tracked result. To write a method, subclass `Clusterer`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from graphclust.core.clusterer import Clusterer as Clusterer
    from graphclust.core.graph import Column as Column
    from graphclust.core.graph import Graph as Graph
    from graphclust.core.graph import Labels as Labels
    from graphclust.core.graph import Matrix as Matrix
    from graphclust.core.graph import dense as dense
    from graphclust.core.pairwise import PairwiseClusterer as PairwiseClusterer
    from graphclust.core.params import param as param
    from graphclust.core.pretraining import Pretrained as Pretrained
    from graphclust.core.progress import report_progress as report_progress
    from graphclust.core.ranges import Choice as Choice
    from graphclust.core.ranges import Float as Float
    from graphclust.core.ranges import Int as Int
    from graphclust.core.training import IterativeClusterer as IterativeClusterer
    from graphclust.core.training import Step as Step
    from graphclust.core.training import Training as Training
    from graphclust.data import Dataset as Dataset
    from graphclust.data import datasets as datasets
    from graphclust.data import generate as generate
    from graphclust.data import load as load
    from graphclust.errors import GraphclustError as GraphclustError
    from graphclust.errors import InputError as InputError
    from graphclust.errors import TrialError as TrialError
    from graphclust.experiments.bench import bench as bench
    from graphclust.experiments.compare import compare as compare
    from graphclust.experiments.dissimilarity import dissimilarity as dissimilarity
    from graphclust.experiments.history import load_result as load_result
    from graphclust.experiments.history import runs as runs
    from graphclust.experiments.predict import load_model as load_model
    from graphclust.experiments.predict import predict as predict
    from graphclust.experiments.report import write_report as write_report
    from graphclust.experiments.resume import resume as resume
    from graphclust.experiments.run import run as run
    from graphclust.experiments.score import score as score
    from graphclust.experiments.tune import tune as tune
    from graphclust.objectives import objective as objective
    from graphclust.registry import get_method as get_method
    from graphclust.registry import methods as methods
    from graphclust.tracking.opening import sync as sync
    from graphclust.tracking.server import ui as ui

# The public names, by the module that defines them. Each is imported on first use, so that `--help`
# is instant and a method can be imported without Ray or MLflow. The imports above repeat this table
# for type checkers and editors.
_EXPORTS = {
    "core.clusterer": ["Clusterer"],
    "core.graph": ["Column", "Graph", "Labels", "Matrix", "dense"],
    "core.pairwise": ["PairwiseClusterer"],
    "core.params": ["param"],
    "core.pretraining": ["Pretrained"],
    "core.progress": ["report_progress"],
    "core.ranges": ["Choice", "Float", "Int"],
    "core.training": ["IterativeClusterer", "Step", "Training"],
    "data": ["Dataset", "datasets", "generate", "load"],
    "errors": ["GraphclustError", "InputError", "TrialError"],
    "experiments.bench": ["bench"],
    "experiments.compare": ["compare"],
    "experiments.dissimilarity": ["dissimilarity"],
    "experiments.history": ["load_result", "runs"],
    "experiments.predict": ["load_model", "predict"],
    "experiments.report": ["write_report"],
    "experiments.resume": ["resume"],
    "experiments.run": ["run"],
    "experiments.score": ["score"],
    "experiments.tune": ["tune"],
    "objectives": ["objective"],
    "registry": ["get_method", "methods"],
    "tracking.opening": ["sync"],
    "tracking.server": ["ui"],
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_MODULE_OF)

# A type checker that saw __getattr__ would accept any misspelt name.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'graphclust' has no attribute {name!r}")
        return getattr(import_module(f"graphclust.{_MODULE_OF[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
