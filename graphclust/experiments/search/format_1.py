"""Reading a study of format 1, which kept each trial in a file ``N.json``."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from graphclust.experiments.search.trial import Trial
from graphclust.system.storage import read_json

VERSION = 1
TRIAL_FILES = "[0-9]*.json"


def with_current_keys(description: Mapping[str, Any]) -> dict[str, Any]:
    """Add what a description lacks, so that the study goes on by the rules that it began with."""
    current = dict(description)
    objective = current.pop("objective")
    current["jobs"] = [job | {"code": None, "other_ks": []} for job in description["jobs"]]
    return current | {
        "other_data": [],
        "objectives": [{"name": objective, "source": objective, "code": None}],
        "sampler": "tpe",
        "pruner": "default",
        "first_settings": [],
        "used_labels": False,
        # Its trials were judged by their last epochs, and new ones must compete on equal terms.
        "chooses_epoch": False,
    }


def read_trials(folder: Path) -> list[Trial]:
    """Read the trials in order."""
    trials: list[Trial] = []
    while (path := folder / f"{len(trials)}.json").exists():
        stored = read_json(path)
        del stored["ticket"]
        trials.append(Trial(**stored, counted_scores=stored["scores"]))
    return trials
