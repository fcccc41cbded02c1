"""The JSON object that describes one setting fitted on several seeds.

It is the whole output of ``run --json``, the ``best`` of ``tune --json``, and the common part of
each of the ``results`` of ``bench --json``.
"""

from collections.abc import Iterable
from typing import Any

from graphclust.experiments.results.stability import Stability
from graphclust.selection import Count


def run_json(
    *,
    name: str,
    method: str,
    data: str,
    params: dict[str, Any],
    k: int | None,
    k_source: str,
    k_evidence: Count | None,
    clusters: int,
    seeds: Iterable[int],
    metrics: dict[str, float],
    metrics_std: dict[str, float | None],
    score_version: int,
    used_labels: bool,
    labelled: int,
    cautions: Iterable[str],
    fit_seconds: float | None,
    reused_stages: list[str],
    run_id: str | None,
    explanation: Iterable[str] = (),
    alternatives: Iterable[dict[str, Any]] = (),
    stability: Stability | None = None,
    changes: dict[str, int] | None = None,
) -> dict[str, Any]:
    """Return the object as a dict, with a key for each argument."""
    return {
        "name": name,
        "method": method,
        "data": data,
        "params": params,
        "k": k,
        "k_source": k_source,
        "k_evidence": None if k_evidence is None else k_evidence.to_dict(),
        "clusters": clusters,
        "explanation": list(explanation),
        "cautions": list(cautions),
        "alternatives": list(alternatives),
        "stability": None if stability is None else stability.to_dict(),
        "changes": changes,
        "seeds": list(seeds),
        "metrics": metrics,
        "metrics_std": metrics_std,
        "labelled": labelled,
        "score_version": score_version,
        "used_labels": used_labels,
        "fit_seconds": fit_seconds,
        "reused_stages": reused_stages,
        "run_id": run_id,
    }
