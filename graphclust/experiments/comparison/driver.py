"""Running a bench from its checked entries to its finished table."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import datetime

import numpy as np

from graphclust.errors import InputError, TrialError, counted
from graphclust.experiments.backend.pool import Pool
from graphclust.experiments.comparison.config import BenchConfig, plotted_metric
from graphclust.experiments.comparison.entries import Entry, table_metrics
from graphclust.experiments.comparison.notes import planning_notes
from graphclust.experiments.comparison.outputs import BenchOutputs
from graphclust.experiments.comparison.pictures import draw_pictures
from graphclust.experiments.comparison.plan import BenchPlan
from graphclust.experiments.comparison.searches import Searches
from graphclust.experiments.fit.console import Console
from graphclust.experiments.results.bench import BenchResult
from graphclust.experiments.results.bench_caption import caution_notes
from graphclust.experiments.results.bench_row import Row
from graphclust.experiments.results.cautions import cautions_tag, needs_structure_test
from graphclust.experiments.results.spread import deviation_metrics
from graphclust.metrics import Scorer
from graphclust.selection import has_structure
from graphclust.tracking.runs import Run, StoredRun, Tracker, digest


def run_bench(
    config: BenchConfig,
    entries: Sequence[Entry],
    *,
    force: bool,
    is_tracked: bool,
    outputs: BenchOutputs,
    pool: Pool,
    tracker: Tracker,
    console: Console,
) -> BenchResult:
    """Fit the cells that are not stored, or all of them if `force`, and save the table."""
    entries = [_adapt_to_pool(entry, pool) for entry in entries]
    if all(entry.is_left_out for entry in entries):
        raise InputError(entries[0].refusal)
    notes = planning_notes(entries)
    for note in notes:
        console.notify(note)
    entries = [entry for entry in entries if not entry.is_left_out]
    name = config.name or f"bench-{datetime.now():%Y%m%d-%H%M%S}"
    stored_runs = _find_stored_runs(name, tracker) if config.name and not force else {}
    seeds = config.seed_range()
    n_trials = config.trials or 0
    logged_params = {
        "methods": ", ".join(dict.fromkeys(entry.name for entry in entries)),
        "data": ", ".join(dict.fromkeys(entry.job.dataset.name for entry in entries)),
        "seeds": len(seeds),
        "budget.trials": n_trials,
    }
    tags = {"kind": "bench", "bench": name, "bench_digest": digest(name)}

    with tracker.start(name, logged_params, tags) as record:
        plan = BenchPlan(
            entries,
            seeds=seeds,
            searches=Searches(
                bench_name=name,
                n_trials=n_trials,
                first_seed=seeds.start,
                # A bench that is not tracked leaves nothing to continue from.
                are_saved=is_tracked,
                start_afresh=force,
                tracker=tracker,
                record=record,
            ),
            extras=("cost", "delta") if "delta" in config.metrics else ("cost",),
            stored_runs=stored_runs,
            record=record,
        )
        console.notify(f"Bench {name}: {counted(plan.n_remaining_fits, 'fit')} to run.")
        if plan.n_remaining_fits > 0:
            _run_fits(plan, pool, console)

        rows = [Row(work) for work in plan.works]
        if all(row.error for row in rows):
            raise TrialError(f"Every cell failed. The first, {rows[0].name}: {rows[0].error}")
        for row in rows:
            if row.work.comparison is not None:
                console.notify(f"{row.name} on {row.data}. {row.work.comparison.describe()}")
        with console.showing_progress():
            _test_for_structure(rows)
        for row in rows:
            row.run_id = _record_row(row, stored_runs, record)
        _compare_with_reference(rows, config.reference)

        metrics = table_metrics(config, entries)
        result = BenchResult(
            name=name,
            rows=rows,
            metrics=metrics,
            seeds=seeds,
            trials=config.trials,
            reference=config.reference,
            pictures=draw_pictures(rows, plotted_metric(metrics)),
            run_id=record.id,
            notes=notes,
            layout=config.layout,
            math=bool(config.math),
        )
        record.tag(cautions_tag(caution_notes(rows)))
        for problem in outputs.write(result, record):
            console.notify(problem)
    return result


def _adapt_to_pool(entry: Entry, pool: Pool) -> Entry:
    """Set the entry's device for `pool`, or refuse this entry alone if it exceeds the memory."""
    if not entry.refusal:
        try:
            pool.check_memory(entry.job)
        except InputError as error:
            return replace(entry, refusal=str(error))
    return replace(entry, job=pool.with_allowed_device(entry.job))


def _find_stored_runs(name: str, tracker: Tracker) -> dict[str, StoredRun]:
    """Return the finished cells, searches and rows of earlier benches called `name`, by key."""
    runs = tracker.find("bench_digest", digest(name))
    # A bench's own run has no key, and a trial only inherits the key of its search.
    return {run.tags["key"]: run for run in runs if run.tags["kind"] not in ("bench", "trial")}


def _run_fits(plan: BenchPlan, pool: Pool, console: Console) -> None:
    """Run the plan's remaining fits on `pool`, showing progress."""
    unfinished_jobs = [work.entry.job for work in plan.works if not work.is_done]
    n_fits = plan.n_remaining_fits
    with console.bar() as show_progress, closing(plan):

        def on_fit_end(line: str) -> None:
            console.notify(line)
            n_remaining = plan.n_remaining_fits
            show_progress(1 - n_remaining / n_fits, f"{n_remaining} fits to go")

        plan.on_fit_end = on_fit_end
        pool.schedule(plan, pool.allocate(unfinished_jobs, n_fits), console.notify)


def _test_for_structure(rows: Sequence[Row]) -> None:
    """Set each row's ``lacks_structure``. One clearly good fit settles it for its whole dataset."""
    structured_datasets = {row.data for row in rows for cell in row.work.cells if cell.is_clear}
    for row in rows:
        job = row.entry.job
        if row.error or row.data in structured_datasets or not needs_structure_test(job):
            continue
        graph = job.dataset.graph
        # A bench keeps no labels, so the test starts from a partition that shows nothing.
        single_cluster = Scorer(graph).assess(np.zeros(graph.n_nodes, dtype=np.int64))
        row.lacks_structure = not has_structure(graph, single_cluster, job.k or row.clusters)


def _record_row(row: Row, stored_runs: Mapping[str, StoredRun], record: Run) -> str | None:
    """Return the id of the MLflow run that stands for `row`, creating the run if need be.

    A failed row points to its first failed cell, and a row of one seed to its only cell. Any other
    has a run of its own, which holds the means over its seeds.
    """
    cells = row.work.cells
    if not cells:
        return None
    failed_cells = [cell for cell in cells if cell.error]
    if failed_cells:
        return failed_cells[0].run_id
    if len(cells) == 1:
        return cells[0].run_id

    key = digest([cell.run_id for cell in cells], row.name)
    if key in stored_runs:
        return stored_runs[key].id
    entry = row.entry
    logged_params = entry.job.logged_params(seed=cells[0].seed, seeds=len(cells))
    with record.child(entry.title, logged_params, entry.tags("row", key)) as row_record:
        row_record.log(row.metrics | deviation_metrics(row.metrics_std) | row.costs)
        row_record.log({"clusters": row.clusters})
        row_record.tag(cautions_tag(row.cautions))
        if row.work.comparison is not None:
            row_record.log(row.work.comparison.metrics())
            row_record.tag(row.work.comparison.tags())
        return row_record.id


def _compare_with_reference(rows: Sequence[Row], reference: str | None) -> None:
    """Test each row against the row called `reference` on the same dataset."""
    reference_by_dataset = {row.data: row for row in rows if row.name == reference}
    for row in rows:
        if row.data in reference_by_dataset and row.name != reference:
            row.compare(reference_by_dataset[row.data])
