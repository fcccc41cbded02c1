"""What the commands print when ``--json`` is not given."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from graphclust.experiments.results.bench import BenchResult
    from graphclust.experiments.results.run import RunResult
    from graphclust.experiments.results.stability import Stability
    from graphclust.experiments.results.study import Outcome, TuneResult

# A table can have thousands of columns in one role. This many are named, which is a judgement.
MAX_COLUMNS_NAMED = 20
# A result can have thousands of clusters. This many get a line, which is a judgement too.
MAX_CLUSTERS_LISTED = 12

_DATASET_COUNTS = ("nodes", "edges", "features", "classes")
_METHOD_CAPABILITIES = {
    "needs_features": "needs features",
    "needs_k": "needs k",
    "uses_weights": "uses edge weights",
    "uses_gpu": "can use a GPU",
    "has_dissimilarity": "has a dissimilarity",
}


def run_summary(result: "RunResult") -> str:
    """Summarise a run: its scores and time, what the method has to explain, and any cautions."""
    seeds = list(result.fits)
    has_several_seeds = len(seeds) > 1
    basis = f"mean of seeds {seeds[0]} to {seeds[-1]}" if has_several_seeds else f"seed {seeds[0]}"
    lines = [f"{result.method} on {result.dataset.name}: {result.clusters} clusters ({basis})"]

    deviations = result.metrics_std
    for name, value in result.metrics.items():
        spread = "" if deviations[name] is None else f" ± {deviations[name]:.4f}"
        lines.append(fact(name, f"{value:.4f}{spread}"))
    label_coverage = result.describe_label_coverage()
    if label_coverage:
        lines.append(fact("labelled", label_coverage))
    reused = f" (reusing {', '.join(result.reused_stages)})" if result.reused_stages else ""
    lines.append(fact("fit time", f"{result.fit_seconds:.2f} s{reused}"))
    change_counts = result.change_counts
    if change_counts:
        changes = [f"{count:,} {change}" for change, count in change_counts.items()]
        lines.append(fact("nodes", ", ".join(changes)))
    if result.run_id:
        lines.append(fact("MLflow run", result.run_id))

    if result.used_labels:
        lines.append(fact("setting", "chosen with the true labels"))

    lines += result.explanation
    lines += result.describe_alternatives()
    if result.stability is not None:
        lines += _stability_lines(result.stability)
    lines += [f"Caution: {caution}" for caution in result.cautions]
    return "\n".join(lines)


def tune_summary(result: "TuneResult") -> str:
    """Summarise a study: its winner beside the default and the consensus, and how to repeat it."""
    trials_by_state = result.table["state"].value_counts()
    counts = ", ".join(f"{count} {state}" for state, count in trials_by_state.items())
    labels = "chosen with the true labels" if result.used_labels else "no labels used"
    lines = [f"Study {result.name}: {counts}.", *_pareto_lines(result)]
    lines.append(
        f"Best by {result.objective} ({labels}): trial {result.best_trial}. On fresh seeds:"
    )
    for outcome in result.outcomes:
        lines += [run_summary(outcome.best), *_outcome_lines(outcome)]
    if result.comparison is not None:
        lines.append(result.comparison.describe())
    commands = [f"  {outcome.command}" for outcome in result.outcomes if outcome.command]
    if commands:
        lines += ["Repeat the best with:", *commands]
    if result.run_id:
        lines.append("See every trial with:\n  graphclust ui")
    return "\n".join(lines)


def bench_summary(result: "BenchResult") -> str:
    """Show a bench's table, and how many of its cells had to be computed."""
    lines = [
        result.to_text(),
        "",
        f"Bench {result.name}: {result.computed} cells computed, {result.reused} reused.",
    ]
    if result.run_id:
        recorded = "them and the pictures" if result.pictures else "them"
        lines.append(f"See {recorded} with:\n  graphclust ui")
    return "\n".join(lines)


def dataset_details(dataset: dict[str, Any]) -> str:
    """Lay out what `Dataset.describe` returned: counts, the columns' roles, and notes."""
    first_ids = ", ".join(map(repr, dataset["first_ids"]))
    weighting = "weighted" if dataset["weighted"] else "unweighted"
    largest = dataset["largest_component"]
    classes = "none"
    if dataset["classes"]:
        classes = f"{dataset['classes']}, on {dataset['labelled']:,} nodes"
    lines = [
        dataset["name"],
        fact("nodes", f"{dataset['nodes']:,}, from {first_ids}"),
        fact("edges", f"{dataset['edges']:,}, {weighting}"),
        fact("components", f"{dataset['components']:,}, the largest of {largest:,}"),
        fact("isolated", f"{dataset['isolated']:,}"),
        fact("features", f"{dataset['features']:,}"),
        fact("classes", classes),
        *_column_roles(dataset["columns"]),
    ]
    if dataset["relations"]:
        lines.append("Relations")
        lines += [
            fact(one["name"], f"{one['edges']:,} edges, weight {one['weight']:g}")
            for one in dataset["relations"]
        ]
    if dataset["notes"]:
        lines.append("Notes")
        lines += [f"  {note}" for note in dataset["notes"]]
    return "\n".join(lines)


def dataset_list(datasets: list[dict[str, Any]]) -> str:
    """Lay out the named datasets as a table."""
    width = max(len(dataset["name"]) for dataset in datasets)
    headings = "".join(f"{count:>11}" for count in _DATASET_COUNTS)
    lines = [f"{'name':<{width}}{headings}  on disk"]
    for dataset in datasets:
        counts = "".join(f"{dataset[count]:>11,}" for count in _DATASET_COUNTS)
        on_disk = "yes" if dataset["path"] else "no"
        about = f"{dataset['about']}. {dataset['credit']}."
        lines.append(f"{dataset['name']:<{width}}{counts}  {on_disk:<9}{about}")
    return "\n".join(lines)


def method_list(methods: list[dict[str, Any]]) -> str:
    """List each method with its summary, or with the error that keeps it from loading."""
    width = max((len(method["name"]) for method in methods), default=0)
    lines = []
    for method in methods:
        summary = f"[broken] {method['error']}" if "error" in method else method["summary"]
        lines.append(f"{method['name']:<{width}}  {summary}")
    return "\n".join(lines)


def method_details(method: dict[str, Any]) -> str:
    """Show what one method needs and can use, and each of its parameters."""
    capabilities = [words for flag, words in _METHOD_CAPABILITIES.items() if method[flag]]
    lines = [f"{method['name']}: {method['summary']}", "; ".join(capabilities)]
    for parameter in method["params"]:
        tuned = f"; tuned over {parameter['search']}" if parameter["search"] else ""
        lines += [
            "",
            f"  {parameter['name']} = {parameter['default']}",
            f"      {parameter['doc']}",
            f"      Takes {parameter['allowed']}{tuned}.",
        ]
    return "\n".join(lines)


def fact(name: str, value: str) -> str:
    """Format one line of an indented list, in which the values line up."""
    return f"  {name:<12} {value}"


def _outcome_lines(outcome: "Outcome") -> list[str]:
    """Set the scores of a study's winner, its default and its consensus side by side."""
    results = outcome.metrics_by_result()
    voters = outcome.consensus.voters
    lines = [
        f"Beside the default on the same seeds, and the consensus of {voters} fits:",
        fact("", "".join(f"{result:<11}" for result in results).rstrip()),
    ]
    for name in outcome.best.metrics:
        cells = [f"{scores[name]:.4f}" if name in scores else "" for scores in results.values()]
        lines.append(fact(name, "".join(f"{cell:<11}" for cell in cells).rstrip()))
    return lines


def _pareto_lines(result: "TuneResult") -> list[str]:
    """List the trials on the Pareto front, if the study had several objectives."""
    if result.pareto is None:
        return []
    lines = ["The Pareto front:"]
    for point in result.pareto:
        values = ", ".join(f"{name} {value:.4f}" for name, value in point["values"].items())
        params = point["params"] | ({"epochs": point["epoch"]} if point["epoch"] else {})
        setting = " ".join(f"{name}={value}" for name, value in params.items())
        lines.append(fact(f"trial {point['trial']}", f"{values} | {point['method']} {setting}"))
    return lines


def _stability_lines(stability: "Stability") -> list[str]:
    """List the stability of each cluster, or of the least stable if there are many, and of k."""
    clusters = stability.clusters
    listed = clusters.nsmallest(MAX_CLUSTERS_LISTED, "stability").sort_values("cluster")
    lines = ["Stability on resampled data, from 0 to 1:"]
    for number, figure in zip(listed["cluster"], listed["stability"], strict=True):
        lines.append(fact(f"cluster {number}", f"{figure:.2f}"))
    others = clusters.drop(listed.index)["stability"]
    if len(others) > 0:
        summary = f"{others.min():.2f} or more, {others.mean():.2f} on average"
        lines.append(fact(f"{len(others):,} more", summary))
    lines.append(fact("k", f"{stability.k_share:.2f} ({stability.describe_k()})"))
    return lines


def _column_roles(columns: list[dict[str, str]]) -> list[str]:
    """List the columns of each file, grouped by the role that they were given."""
    roles_by_file: dict[str, dict[str, list[str]]] = {}
    for column in columns:
        roles = roles_by_file.setdefault(column["file"], {})
        roles.setdefault(column["role"], []).append(column["column"])

    lines = []
    for file, roles in roles_by_file.items():
        lines.append(f"Columns of {file}")
        for role, names in roles.items():
            listed = ", ".join(map(repr, names[:MAX_COLUMNS_NAMED]))
            if len(names) > MAX_COLUMNS_NAMED:
                listed += f" and {len(names) - MAX_COLUMNS_NAMED:,} more"
            lines.append(f"  {role:<24} {listed}")
    return lines
