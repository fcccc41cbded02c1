"""Telling the user where a bench's entries are not what the request may have led them to expect."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

from graphclust.experiments.comparison.entries import Entry


def planning_notes(entries: Sequence[Entry]) -> list[str]:
    """Return a sentence for each surprise, once each however many datasets it applies to."""
    runnable = [entry for entry in entries if not entry.refusal]
    notes = [*_kept_settings(runnable), *_equal_rows(runnable), *_left_out(entries)]
    return list(dict.fromkeys(notes))


def _kept_settings(entries: Sequence[Entry]) -> list[str]:
    """Name the rows that set a parameter themselves, to another value than the caller gave."""
    datasets_by_case: dict[tuple[str, str, str], list[str]] = {}
    for entry in entries:
        params = entry.job.params
        unused = {name: value for name, value in entry.requested.items() if params[name] != value}
        if unused:
            own = {name: params[name] for name in unused}
            case = entry.name, _as_settings(own), _as_settings(unused)
            datasets_by_case.setdefault(case, []).append(entry.job.dataset.name)
    notes = []
    for (name, own_text, unused_text), datasets in datasets_by_case.items():
        is_everywhere = len(datasets) == len([entry for entry in entries if entry.name == name])
        scope = "" if is_everywhere else f" on {', '.join(datasets)}"
        notes.append(f"The row {name} keeps its own {own_text}{scope}, in place of {unused_text}.")
    return notes


def _equal_rows(entries: Sequence[Entry]) -> list[str]:
    """Name the rows that are the same, once the caller's parameters have been applied."""
    datasets_by_pair: dict[tuple[str, str], list[str]] = {}
    for first, second in combinations([entry for entry in entries if entry.requested], 2):
        if (
            first.job.dataset is second.job.dataset
            and first.job.method is second.job.method
            and (first.job.params, first.space) == (second.job.params, second.space)
        ):
            pair = first.name, second.name
            datasets_by_pair.setdefault(pair, []).append(first.job.dataset.name)
    return [
        f"The rows {' and '.join(pair)} have the same settings on {', '.join(datasets)}."
        for pair, datasets in datasets_by_pair.items()
    ]


def _left_out(entries: Sequence[Entry]) -> list[str]:
    """Name the methods of ``all`` that do not suit a dataset, and say why."""
    needing_features: dict[str, list[str]] = {}
    other_notes = []
    for entry in entries:
        if not entry.is_left_out:
            continue
        dataset = entry.job.dataset
        if entry.job.method.needs_features and dataset.graph.features is None:
            needing_features.setdefault(dataset.name, []).append(entry.name)
        else:
            other_notes.append(f"Left out on {dataset.name}: {entry.name}. {entry.refusal}")
    feature_notes = [
        f"Left out on {data}, which has no node features: {', '.join(names)}."
        for data, names in needing_features.items()
    ]
    return feature_notes + other_notes


def _as_settings(params: Mapping[str, Any]) -> str:
    return " ".join(f"{name}={value}" for name, value in params.items())
