"""Opening the search of one of a bench's entries, as a study that can be resumed."""

from contextlib import ExitStack
from dataclasses import dataclass, replace

from graphclust.experiments.comparison.entries import Entry
from graphclust.experiments.search.spec import Budget, StudySpec
from graphclust.experiments.search.store import StudyFolder, StudyStore
from graphclust.experiments.search.study import Study
from graphclust.tracking.runs import Run, Tracker

# A search's seeds start this far above the bench's first seed, so that no trial has one of the
# seeds in the table. Any offset above the number of seeds would do.
SEARCH_SEED_OFFSET = 1_000_000


@dataclass(frozen=True, kw_only=True)
class Searches:
    """What the searches of one bench have in common.

    Attributes
    ----------
    bench_name : str
    n_trials : int
        The length of each search.
    first_seed : int
        The first of the seeds in the bench's table.
    are_saved : bool
        Whether searches are kept on disk, so that a later bench of this name continues them.
    start_afresh : bool
        Whether to discard what an earlier bench has kept.
    tracker : Tracker
    record : Run
        The bench's MLflow run, which is the parent of those of the searches.
    """

    bench_name: str
    n_trials: int
    first_seed: int
    are_saved: bool
    start_afresh: bool
    tracker: Tracker
    record: Run

    def key(self, entry: Entry) -> str:
        """Return the digest that an entry's search is stored under."""
        ranges = {name: str(search_range) for name, search_range in entry.space.items()}
        objective = entry.job.objectives[0]
        return entry.key(entry.job, ranges, objective.name, self.n_trials, self.first_seed)

    def open(self, entry: Entry, resources: ExitStack) -> Study:
        """Start or continue an entry's search. Closing `resources` lets go of its folder."""
        key = self.key(entry)
        spec = StudySpec(
            jobs=[entry.job],
            spaces=[entry.space],
            fixed=[entry.fixed],
            budget=Budget(self.n_trials),
            seed=SEARCH_SEED_OFFSET + self.first_seed,
        )
        store = StudyStore()
        if self.are_saved:
            name = f"{self.bench_name}-{entry.title}-{key}"
            store = folder = resources.enter_context(StudyFolder(name, kind="searches"))
            if folder.has_description and not self.start_afresh:
                spec = replace(spec, key=folder.load_description(required=["key"])["key"])
                self.tracker.adopt_runs("study_key", spec.key)
            else:
                folder.clear()
                # All else about the search is in the digest that its folder is named by.
                folder.save_description({"key": spec.key})

        record = self.record.child(
            f"{entry.title}-search",
            entry.job.logged_params(seed=spec.seed, **{"budget.trials": self.n_trials}),
            entry.tags("study", key) | {"study_key": spec.key},
            key=spec.key,
        )
        record.reopen()
        return Study(spec, record, store)
