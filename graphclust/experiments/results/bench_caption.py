"""The words around a bench's table: how its figures were obtained, and what to doubt in them."""

from collections.abc import Sequence

from graphclust.errors import counted
from graphclust.experiments.results.bench_ranks import Ranking
from graphclust.experiments.results.bench_row import SIGNIFICANCE_LEVEL, Row
from graphclust.experiments.setup.config import AUTO

_ORIGIN_OF_K = {
    "labels": "taken from the true labels",
    "given": "given",
    AUTO: "chosen from the graph",
}


def build_caption(
    rows: Sequence[Row],
    rankings: Sequence[Ranking],
    *,
    n_seeds: int,
    n_trials: int,
    reference: str | None,
) -> str:
    """Return a caption that says how the scores and ranks were obtained."""
    if n_seeds > 1:
        figures = f"Mean ± sample standard deviation in percent over {n_seeds} seeds"
    else:
        figures = "Scores in percent from 1 seed"
    sentences = [
        f"{figures}, at the last epoch.",
        *_describe_k(rows),
        *_describe_search(rows, n_trials),
    ]
    if any(row.entry.published for row in rows):
        sentences.append("Published figures are in brackets.")
    if any(row.p_values for row in rows):
        sentences.append(f"† differs from {reference} (Welch's t-test, p < {SIGNIFICANCE_LEVEL}).")
    if rankings:
        sentences.append("Mean rank is over the datasets that have the score, and 1 is the best.")
    if any(ranking.n_missing for ranking in rankings):
        sentences.append("A method without a score on a dataset ranks last there.")
    return " ".join(sentences)


def describe_costs(rows: Sequence[Row]) -> str:
    """Return the sentence that explains the columns of time and memory."""
    thread_counts = sorted({int(count) for row in rows for count in row.values("threads")})
    threads = " or ".join(counted(count, "thread") for count in thread_counts)
    return f"Time is per fit, on {threads}; memory is the most that a fit added to its process."


def failure_notes(rows: Sequence[Row]) -> list[str]:
    """Return the cause of each row's failure."""
    return [f"{row.name} on {row.data} failed: {row.error}" for row in rows if row.error]


def caution_notes(rows: Sequence[Row]) -> list[str]:
    """Return each caution once for each dataset, naming its rows unless it applies to them all."""
    names_by_caution: dict[tuple[str, str], list[str]] = {}
    for row in rows:
        for caution in row.cautions:
            names_by_caution.setdefault((row.data, caution), []).append(row.name)
    notes = []
    for (data, caution), names in names_by_caution.items():
        n_scored_rows = len([row for row in rows if row.data == data and not row.error])
        scope = data if len(names) == n_scored_rows else f"{', '.join(names)} on {data}"
        notes.append(f"Caution for {scope}: {caution}")
    return notes


def _describe_k(rows: Sequence[Row]) -> list[str]:
    """Say where the number of clusters came from, and which methods found their own."""
    fitted = [row for row in rows if not row.entry.refusal]
    finding_k = []
    datasets_by_source: dict[str, list[str]] = {}
    for row in fitted:
        job = row.entry.job
        if job.estimator(seed=0).finds_k:
            finding_k.append(row)
        elif row.data not in datasets_by_source.setdefault(job.k_source, []):
            datasets_by_source[job.k_source].append(row.data)
    if not datasets_by_source:
        return ["Each method found its own number of clusters."]

    origins = [_ORIGIN_OF_K[source] for source in datasets_by_source]
    if len(origins) > 1:
        origins = [
            f"{origin} on {', '.join(datasets)}"
            for origin, datasets in zip(origins, datasets_by_source.values(), strict=True)
        ]
    sentences = [f"The number of clusters, k, was {'; '.join(origins)}."]
    if finding_k:
        sentences.append(f"These found their own: {_name_rows(finding_k, fitted)}.")
    return sentences


def _describe_search(rows: Sequence[Row], n_trials: int) -> list[str]:
    """Say which methods' parameters were tuned, and whether labels had a part in it."""
    fitted = [row for row in rows if not row.entry.refusal]
    objectives = {row.entry.objective for row in fitted if row.entry.objective is not None}
    if not objectives:
        return ["Settings were not searched, and no method saw a node's label."]
    optimised = " or ".join(sorted(objective.name for objective in objectives))
    uses_labels = any(objective.uses_labels for objective in objectives)
    supervision = "using the true labels" if uses_labels else "without labels"
    search = (
        f"had {counted(n_trials, 'trial')} on each dataset to optimise {optimised}, "
        f"{supervision}; the better of the winner and the default on fresh seeds is shown."
    )
    unsearched = [row for row in fitted if row.entry.objective is None]
    if not unsearched:
        return [f"Each method {search}"]
    return [
        f"There was nothing to search, and so no trial, for {_name_rows(unsearched, fitted)}.",
        f"Otherwise, each method {search}",
    ]


def _name_rows(some: Sequence[Row], rows: Sequence[Row]) -> str:
    """List the names of `some` of `rows`, each with its datasets unless it is on all of them."""
    phrases = []
    for name in dict.fromkeys(row.name for row in some):
        datasets = [row.data for row in some if row.name == name]
        is_everywhere = len(datasets) == len([row for row in rows if row.name == name])
        phrases.append(name if is_everywhere else f"{name} (on {', '.join(datasets)})")
    return ", ".join(phrases)
