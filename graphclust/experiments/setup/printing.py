"""What a command tells the user about the data and k before it starts fitting."""

from collections.abc import Sequence

from graphclust.data import Dataset
from graphclust.experiments.fit.console import Console
from graphclust.experiments.setup.job import Job

# How many of the reader's notes are shown, such as "dropped 1 loop". This is a judgement: more
# would bury the progress lines, and `graphclust inspect` shows them all.
MAX_NOTES = 5
# A table can have thousands of columns that were left out. This many are named.
MAX_COLUMNS_NAMED = 12


def print_demo_notice(console: Console) -> None:
    """Say that the demo graph stands in for data that was not given."""
    console.notify("No data given, so using the generated demo graph.")


def print_dataset(dataset: Dataset, k_description: str, console: Console) -> None:
    """Describe the dataset, followed by `k_description`, and say how it was read."""
    console.notify(f"{dataset}{k_description}")
    for line in _reading_lines(dataset):
        console.notify(line)
    if not dataset.notes:
        return
    notes = "; ".join(dataset.notes[:MAX_NOTES])
    if len(dataset.notes) > MAX_NOTES:
        notes += "; `graphclust inspect` shows more"
    console.notify(f"Note: {notes}.")


def print_k_evidence(jobs: Sequence[Job], console: Console) -> None:
    """Show the evidence for k, if it was chosen from the graph that `jobs` share."""
    # The jobs have the same evidence, except for those whose method chooses k in its own way.
    accounts = ["\n".join(job.count.lines()) for job in jobs if job.count is not None]
    for account in dict.fromkeys(accounts):
        console.notify(account)


def _reading_lines(dataset: Dataset) -> list[str]:
    """Say which columns gave the edges, how the relations were weighed, and what was left out."""
    lines = []
    column_for = {role.role: role.column for role in dataset.roles}
    if "source" in column_for:
        weights = f", weighted by {column_for['weight']!r}" if "weight" in column_for else ""
        lines.append(
            f"Edges join the columns {column_for['source']!r} and {column_for['target']!r}"
            f"{weights}. Their direction is ignored."
        )
    if dataset.relations:
        weighed = ", ".join(f"{one.name!r} {one.weight:g}" for one in dataset.relations)
        lines.append(
            f"Relations, each with its weight, which is the share of its edges kept: {weighed}. "
            "--relation-column none keeps all."
        )
    left_out = [
        f"{role.column!r}{_reason(role.role)}"
        for role in dataset.roles
        if role.role.startswith("unused")
    ]
    if left_out:
        n_more = len(left_out) - MAX_COLUMNS_NAMED
        more = f" and {n_more:,} more" if n_more > 0 else ""
        lines.append(f"Columns left out: {', '.join(left_out[:MAX_COLUMNS_NAMED])}{more}.")
    if "text" in column_for:
        lines.append(
            "Text is encoded by its words alone. For short texts, a model does much better: "
            "--text-model sentence-transformers/all-MiniLM-L6-v2."
        )
    return lines


def _reason(role: str) -> str:
    """Return the reason in a role such as ``unused: constant``, in brackets."""
    _, _, reason = role.partition(": ")
    return f" ({reason})" if reason else ""
