"""What a study is to search, worked out from the user's config."""

import math
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from graphclust.core.ranges import Range
from graphclust.errors import InputError
from graphclust.experiments.fit.console import Console
from graphclust.experiments.search.algorithms import (
    PrunerChoice,
    SamplerChoice,
    choose_pruner,
    choose_sampler,
)
from graphclust.experiments.search.objective import choose_objectives, judged_by
from graphclust.experiments.search.race import in_running_order
from graphclust.experiments.search.space import (
    Space,
    applies,
    as_grid,
    count_settings,
    qualified_name,
    search_space,
)
from graphclust.experiments.search.trial import EPOCHS
from graphclust.experiments.setup.all_methods import ALL, suitable_jobs
from graphclust.experiments.setup.cluster_count import resolve_k
from graphclust.experiments.setup.config import Config, as_list
from graphclust.experiments.setup.job import Job
from graphclust.experiments.setup.loading import load_jobs, split_by_dataset
from graphclust.experiments.setup.methods import split_by_method
from graphclust.experiments.setup.printing import print_dataset, print_k_evidence
from graphclust.objectives import TIME, Direction, Objective

# The trials of a study that is given no budget. A judgement: it is enough to get past the sampler's
# random start, and then to follow its model.
DEFAULT_TRIALS = 20
# With many methods the default grows, so that each can expect this many trials.
DEFAULT_TRIALS_PER_METHOD = 10
# A study of all methods has this time by default, since their trials differ so much in cost.
DEFAULT_SECONDS_FOR_ALL = 300.0
# A grid that is given no budget is searched in full, up to this size. It is a judgement.
MAX_GRID_WITHOUT_BUDGET = 1000
# The winner is refitted on this many seeds. A judgement: a few show the spread at little cost.
DEFAULT_REFIT_SEEDS = 3
# From this many nodes on, it is refitted on one: three would take longer than the whole search.
MIN_NODES_FOR_ONE_REFIT = 250_000


@dataclass(frozen=True)
class Budget:
    """The most trials and seconds that a search may use. Either may be infinite."""

    trials: float = math.inf
    seconds: float = math.inf

    def limits(self) -> dict[str, float]:
        """Return the limits that are finite, by name."""
        return {name: limit for name, limit in vars(self).items() if math.isfinite(limit)}


@dataclass(frozen=True, kw_only=True)
class StudySpec:
    """What a study searches, checked and with every default filled in.

    Attributes
    ----------
    jobs : list of Job
        One for each method that is searched. They have the same data and objectives.
    spaces : list of dict
        The search ranges of each job.
    fixed : list of list of str
        For each job, the names of the parameters that the user fixed.
    budget : Budget
        When the search stops.
    seed : int
        Seeds the sampler, and is the seed of each setting's first trial.
    sampler, pruner
        Each is a name, or an object of Optuna's.
    first_settings : list of tuple
        What to try after the defaults: the index of a job, and some or all of its parameters.
    chooses_epoch : bool
        Whether a trial is judged by its best epoch, and not by its last.
    is_of_all : bool
        Whether the study is of ``all`` methods. They then share its budget by the rules of `Race`.
    refit_seeds : int
        The number of fresh seeds that the winner is refitted on.
    key : str
        A random id, which tells this study's MLflow runs from those of any other of its name.
    """

    jobs: list[Job]
    spaces: list[Space]
    fixed: list[list[str]]
    budget: Budget
    seed: int
    sampler: SamplerChoice = "tpe"
    pruner: PrunerChoice = "default"
    first_settings: list[tuple[int, dict[str, Any]]] = field(default_factory=list)
    chooses_epoch: bool = True
    is_of_all: bool = False
    refit_seeds: int = DEFAULT_REFIT_SEEDS
    key: str = field(default_factory=lambda: uuid.uuid4().hex)

    @property
    def objectives(self) -> tuple[Objective, ...]:
        """What the trials are compared by."""
        return self.jobs[0].objectives

    @property
    def objective(self) -> Objective:
        """The first objective, which chooses the winner."""
        return self.objectives[0]

    @property
    def directions(self) -> list[Direction]:
        """Whether each objective is maximised or minimised, in Optuna's words."""
        return [objective.direction for objective in self.objectives]

    @property
    def used_labels(self) -> bool:
        """Whether the true labels have a part in choosing the winner."""
        return self.jobs[0].used_labels

    @property
    def score_version(self) -> int:
        """The version of ``score`` that the study began with, which all its jobs have."""
        return self.jobs[0].score_version

    @property
    def anchor_job(self) -> int | None:
        """The job on which a study of all methods builds its consensus, if it has an ensemble."""
        return 0 if self.is_of_all and self.jobs[0].method.is_ensemble else None

    @property
    def n_settings(self) -> float:
        """The number of different settings of all the jobs, which may be infinite."""
        pairs = zip(self.jobs, self.spaces, strict=True)
        return sum(count_settings(space, job.params) for job, space in pairs)

    def default_params(self, job: int) -> dict[str, Any]:
        """Return the default values of the parameters that are searched in a job's first trial."""
        params = self.jobs[job].params
        ranges = self.spaces[job]
        return {name: params[name] for name in ranges if applies(ranges[name], params)}

    def within_ranges(self, job: int, params: Mapping[str, Any]) -> dict[str, Any]:
        """Return those of `params` that a job searches, and whose values are in their ranges."""
        ranges = self.spaces[job]
        return {
            name: params[name] for name in ranges if name in params and params[name] in ranges[name]
        }

    def may_stop_at(self, job: int, epoch: int | None) -> bool:
        """Return whether the study may choose to end a job's training after `epoch`."""
        # By time alone, the first epoch would always be the best.
        if epoch is None or not self.chooses_epoch or self.objective.name == TIME:
            return False
        if EPOCHS in self.spaces[job]:
            return epoch in self.spaces[job][EPOCHS]
        return EPOCHS not in self.fixed[job] and self.jobs[job].spec(EPOCHS).allows(epoch)

    def keeping(self, jobs: Sequence[Job]) -> "StudySpec":
        """Return the study of only some of its jobs."""
        names = [job.name for job in jobs]
        kept = [index for index, job in enumerate(self.jobs) if job.name in names]
        return replace(
            self,
            jobs=[self.jobs[index] for index in kept],
            spaces=[self.spaces[index] for index in kept],
            fixed=[self.fixed[index] for index in kept],
            first_settings=[
                (kept.index(job), params) for job, params in self.first_settings if job in kept
            ],
        )

    def summary_job(self) -> Job:
        """Return a job that stands for the whole study in MLflow, and is never run.

        It is named after all the methods, and has the parameters that are not searched.
        """
        unsearched: dict[str, Any] = {}
        for job, space in zip(self.jobs, self.spaces, strict=True):
            for name, value in job.params.items():
                if name not in space:
                    unsearched[qualified_name(name, job, len(self.jobs))] = value
        if self.is_of_all:
            methods = ALL
        elif len(self.jobs) > 1:
            methods = ",".join(job.short_name for job in self.jobs)
        else:
            methods = self.jobs[0].name
        # A method that finds its own k has none, so prefer a job that has one.
        job_with_k = max(self.jobs, key=lambda job: job.k or 0)
        return replace(job_with_k, name=methods, params=unsearched)

    def all_ranges(self) -> dict[str, Range]:
        """Return the search ranges of all the jobs together."""
        return {
            qualified_name(name, job, len(self.jobs)): search_range
            for job, space in zip(self.jobs, self.spaces, strict=True)
            for name, search_range in space.items()
        }


def make_study_spec(config: Config, console: Console) -> StudySpec:
    """Load the methods and the data that `config` names, and work out what to search."""
    objectives = choose_objectives(config.objective)
    sampler = choose_sampler(config.sampler, len(objectives))
    pruner = choose_pruner(config.pruner, len(objectives))

    loaded = [load_jobs(one, console) for one in split_by_dataset(config)]
    jobs = [
        replace(first, on_other_data=tuple(others)) for first, *others in zip(*loaded, strict=True)
    ]
    _check_names_differ(jobs)
    # Settings are split before any method is left out, so that naming such a one is no error.
    methods = [(job.name, job.method) for job in jobs]
    names = [job.name for job in jobs]
    fixed_by_name = dict(zip(names, split_by_method(config.params, methods), strict=True))
    ranges_by_name = dict(zip(names, split_by_method(config.space, methods), strict=True))

    jobs = [judged_by(job, objectives) for job in _suitable_with_k(jobs, console)]
    is_of_all = ALL in as_list(config.method)
    if is_of_all:
        jobs = in_running_order(jobs)
    fixed = [list(fixed_by_name[job.name]) for job in jobs]
    spaces = [
        search_space(job, fixed_names, ranges_by_name[job.name])
        for job, fixed_names in zip(jobs, fixed, strict=True)
    ]
    spec = StudySpec(
        jobs=jobs,
        spaces=[as_grid(space) for space in spaces] if sampler == "grid" else spaces,
        fixed=fixed,
        budget=Budget(),
        seed=config.seed or 0,
        sampler=sampler,
        pruner=pruner,
        is_of_all=is_of_all,
        refit_seeds=config.seeds or _default_refit_seeds(jobs[0]),
    )
    return replace(spec, budget=_choose_budget(config, spec))


def _default_refit_seeds(job: Job) -> int:
    is_large = any(dataset.graph.n_nodes >= MIN_NODES_FOR_ONE_REFIT for dataset in job.datasets)
    return 1 if is_large else DEFAULT_REFIT_SEEDS


def _suitable_with_k(jobs: Sequence[Job], console: Console) -> list[Job]:
    """Return the jobs that suit every dataset, each with its k, and describe those datasets."""

    def with_k(job: Job) -> Job:
        with console.showing_progress():
            first, *others = [resolve_k(part) for part in job.parts()]
        return replace(first, on_other_data=tuple(others))

    suitable = suitable_jobs(jobs, with_k, console)
    for parts in zip(*(job.parts() for job in suitable), strict=True):
        # The description is empty for a method that finds its own k, so `max` picks any other.
        print_dataset(parts[0].dataset, max(part.k_description for part in parts), console)
        print_k_evidence(parts, console)
    return suitable


def _check_names_differ(jobs: Sequence[Job]) -> None:
    """Refuse classes of one name from two files, whose parameters could not be told apart."""
    names = [job.short_name for job in jobs]
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"Two of the methods are called {name}. Rename one of the classes.")


def _choose_budget(config: Config, spec: StudySpec) -> Budget:
    """Return the budget in `config`. By default it has no more trials than there are settings."""
    seconds = config.time_budget or math.inf
    n_methods = len(spec.jobs)
    if config.trials:
        if config.trials < n_methods and not spec.is_of_all:
            raise InputError(
                f"{n_methods} methods need at least as many trials, not {config.trials}."
            )
        return Budget(config.trials, seconds)

    defaults = [(job, spec.default_params(job)) for job in range(n_methods)]
    defaults_outside = sum(spec.within_ranges(job, params) != params for job, params in defaults)
    n_settings = spec.n_settings + defaults_outside
    if config.time_budget:
        return Budget(n_settings, seconds)
    if spec.is_of_all:
        return Budget(n_settings, DEFAULT_SECONDS_FOR_ALL)
    if spec.sampler != "grid":
        return Budget(min(max(DEFAULT_TRIALS, DEFAULT_TRIALS_PER_METHOD * n_methods), n_settings))
    if n_settings > MAX_GRID_WITHOUT_BUDGET:
        raise InputError(
            f"The grid has {n_settings:,} settings. Fix some parameters with -p, or give "
            "--trials or --time-budget."
        )
    return Budget(n_settings)
