"""Running one fit and scoring it as it goes. `run`, `tune` and `bench` are all built on this."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from graphclust.core.checkpoints import Checkpoint, Checkpointer
from graphclust.core.clusterer import Clusterer
from graphclust.core.graph import Labels
from graphclust.core.predictions import SamplePrediction
from graphclust.core.subgraphs import subgraph
from graphclust.data import Dataset
from graphclust.metrics import SCORE_VERSION, Assessment, Scorer, label_scores
from graphclust.metrics.score_v2 import ScorerV2
from graphclust.objectives import TIME, Objective
from graphclust.tracking.runs import Run

# About how often an iterative fit is scored. This is a judgement: more reports give smoother curves
# and earlier pruning, but each costs a prediction and a pass of the scorer.
REPORTS_PER_FIT = 20

# A study carries on under the version of the score that it began with.
SCORERS: dict[int, type[Scorer | ScorerV2]] = {2: ScorerV2, SCORE_VERSION: Scorer}

# A score that was measured on a sample is shown and logged under a name that begins with this.
SAMPLE_PREFIX = "sample_"

_SCORES_IN_PROGRESS_LINE = ("score", "acc", "nmi")


@dataclass(frozen=True)
class FitReport:
    """The state of a fit after one of its steps.

    Attributes
    ----------
    step : int
        The number of the latest training step.
    fraction : float
        How much of the fit is done, from 0 to 1.
    losses : dict
        The losses of each step since the last report, by step and then by name.
    scores : dict
        The scores of the current clusters. It is empty while there are none, as in pretraining.
    fit_seconds : float
        The time spent fitting so far, leaving out scoring.
    reused_stages : list of str
        The stages that came from the memo instead of being computed.
    checkpoint : Checkpoint or None
        A state that the fit can resume from, if one was saved at this step.
    assessment : graphclust.metrics.Assessment or None
        What the ``score`` rests on. Only a final report has it, and none under version 2.
    epoch : int or None
        The value of ``epochs`` with which a fit would end here, if there is one.
    labels : ndarray or None
        The current clusters, if there are any and they were asked for.
    sample_scores : dict
        The label-free scores of the clusters in one fixed subgraph, from a trial that trains on
        subgraphs. They compare with each other, but not with `scores`.
    """

    step: int
    fraction: float
    losses: dict[int, dict[str, float]]
    scores: dict[str, float]
    fit_seconds: float
    reused_stages: list[str]
    checkpoint: Checkpoint | None = None
    assessment: Assessment | None = None
    epoch: int | None = None
    # Tune formats every result for its debug log, and printing an array is slow.
    labels: Labels | None = field(default=None, repr=False)
    sample_scores: dict[str, float] = field(default_factory=dict)

    @property
    def final(self) -> bool:
        """Whether this is the fit's last report."""
        return self.fraction >= 1

    def __str__(self) -> str:
        names = [name for name in _SCORES_IN_PROGRESS_LINE if name in self.scores]
        if not names:
            return f"step {self.step}"
        return ", ".join(f"{name} {self.scores[name]:.4f}" for name in names)

    def log_to(self, run: Run) -> None:
        """Log the losses and scores to an MLflow run, and the time too if the fit has ended."""
        for step, losses in self.losses.items():
            run.log({f"loss/{name}": value for name, value in losses.items()}, step)
        on_sample = {SAMPLE_PREFIX + name: value for name, value in self.sample_scores.items()}
        run.log(self.scores | on_sample, self.step)
        if self.final:
            run.log({"fit_seconds": self.fit_seconds})
            run.tag({"reused_stages": ", ".join(self.reused_stages) or "none"})


# A function that takes a seed, and returns an estimator with the reports of its fit. The reports
# may be lazy, so the estimator counts as fitted only once they have all been read.
type Fit = Callable[[int], tuple[Clusterer, Iterable[FitReport]]]


class TrialRunner:
    """Fits estimators to one dataset and scores them. They get its graph, but never its labels."""

    def __init__(self, dataset: Dataset, score_version: int = SCORE_VERSION) -> None:
        self._dataset = dataset
        self._scorer = SCORERS[score_version](dataset.graph)
        self._sample_scorers: dict[bytes, Scorer | ScorerV2] = {}

    def reports(
        self,
        estimator: Clusterer,
        objectives: Sequence[Objective] = (),
        checkpoints: Checkpointer | None = None,
        with_labels: bool = False,
        is_trial: bool = False,
    ) -> Iterator[FitReport]:
        """Fit `estimator`, yielding about `REPORTS_PER_FIT` reports if it is iterative, or one.

        The clock is stopped while a report is scored and while the caller handles it. A fit that
        resumes from a checkpoint counts the time that it took to get there. The scores include
        those of `objectives`. `is_trial` is as for `Clusterer.iter_fit`.
        """
        fit_seconds = 0.0
        if checkpoints is not None and checkpoints.start is not None:
            fit_seconds = checkpoints.start.seconds

        requested_k = None if estimator.finds_k else estimator.n_clusters
        clock_start = time.perf_counter()
        graph = self._dataset.graph
        for progress in estimator.iter_fit(graph, REPORTS_PER_FIT, checkpoints, is_trial=is_trial):
            fit_seconds += time.perf_counter() - clock_start
            checkpoint = progress.checkpoint
            if checkpoint is not None:
                checkpoint = replace(checkpoint, seconds=fit_seconds)
            scores, assessment = self.score(progress.labels, requested_k)
            if progress.labels is not None:
                seconds = fit_seconds + estimator.reused_seconds_
                scores |= self._measure(objectives, progress.labels, seconds)
            yield FitReport(
                step=progress.step,
                fraction=progress.fraction,
                losses=progress.losses,
                scores=scores,
                fit_seconds=fit_seconds,
                reused_stages=list(estimator.reused_stages_),
                checkpoint=checkpoint,
                assessment=assessment if progress.fraction >= 1 else None,
                epoch=progress.epoch,
                labels=progress.labels if with_labels else None,
                sample_scores=self._score_sample(progress.sample, requested_k),
            )
            clock_start = time.perf_counter()

    def score(
        self, clusters: Labels | None, k: int | None
    ) -> tuple[dict[str, float], Assessment | None]:
        """Return the scores, with and without any true classes, and what ``score`` rests on."""
        if clusters is None:
            return {}, None
        if isinstance(self._scorer, Scorer):
            assessment = self._scorer.assess(clusters, k)
            scores = self._scorer.scores(clusters, assessment)
        else:
            assessment = None
            scores = self._scorer(clusters, k)
        if self._dataset.labels is not None:
            scores |= label_scores(self._dataset.labels, clusters)
        return scores, assessment

    def _score_sample(self, sample: SamplePrediction | None, k: int | None) -> dict[str, float]:
        """Return the label-free scores of a sample's clusters, on the subgraph among its nodes."""
        if sample is None:
            return {}
        key = sample.nodes.tobytes()
        if key not in self._sample_scorers:
            graph = subgraph(self._dataset.graph, sample.nodes)
            self._sample_scorers[key] = type(self._scorer)(graph)
        return self._sample_scorers[key](sample.labels, k)

    def _measure(
        self, objectives: Sequence[Objective], clusters: Labels, seconds: float
    ) -> dict[str, float]:
        """Return the values of those objectives that are not among every fit's scores."""
        values = {}
        for objective in objectives:
            if objective.function is not None:
                values[objective.name] = objective.evaluate(self._dataset.graph, clusters)
            elif objective.name == TIME:
                values[TIME] = seconds
        return values
