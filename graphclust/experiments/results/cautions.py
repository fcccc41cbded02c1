"""Finding what there is to doubt about a result, and saying it in plain sentences."""

from collections.abc import Iterable

from graphclust.core.clusterer import Clusterer
from graphclust.errors import counted
from graphclust.experiments.setup.cluster_count import count_clusters, count_labelled
from graphclust.experiments.setup.job import Job
from graphclust.metrics import Assessment, Scorer
from graphclust.selection import has_structure, no_structure_caution

# The longest value of a tag that every kind of MLflow store is sure to accept.
MAX_TAG_LENGTH = 5000


def cautions_for_fit(job: Job, estimator: Clusterer, assessment: Assessment | None) -> list[str]:
    """Return every caution about a fit, without repeats and with the gravest first.

    Parameters
    ----------
    job : Job
    estimator : Clusterer
        The fitted estimator. Any sentences in its ``cautions_`` are included.
    assessment : graphclust.metrics.Assessment or None
        That of the estimator's clusters. If it is None, it is computed when it is needed.
    """
    n_clusters = int(estimator.labels_.max()) + 1
    cautions = []
    if needs_structure_test(job) and not _tests_structure_itself(estimator):
        graph = job.dataset.graph
        if assessment is None:
            assessment = Scorer(graph).assess(estimator.labels_)
        if not has_structure(graph, assessment, job.k or n_clusters):
            cautions.append(no_structure_caution())
    cautions += _own_cautions(estimator)
    cautions += _about_previous_k(job)
    cautions += cautions_for_job(job, n_clusters)
    # The sort is stable, so it only moves the caution that undermines all the others to the front.
    return sorted(dict.fromkeys(cautions), key=lambda caution: caution != no_structure_caution())


def cautions_for_job(job: Job, n_clusters: int | None = None) -> list[str]:
    """Return the cautions that need no more than the job, and the number of clusters it gave."""
    cautions = [] if job.count is None else job.count.cautions()
    if n_clusters is not None:
        cautions += _about_number_of_clusters(job, n_clusters)
    return cautions + _about_weights(job) + _about_labels(job)


def needs_structure_test(job: Job) -> bool:
    """Tell whether the graph has yet to be compared with chance.

    Choosing k includes that comparison, and a single cluster makes no claim of structure.
    """
    return job.count is None and job.k != 1


def cautions_tag(cautions: Iterable[str]) -> dict[str, str]:
    """Return the MLflow tag ``cautions``, with a line for each. It is empty if there are none."""
    text = "\n".join(cautions)
    if len(text) > MAX_TAG_LENGTH:
        text = f"{text[: MAX_TAG_LENGTH - 1]}…"
    return {"cautions": text}


def _tests_structure_itself(estimator: Clusterer) -> bool:
    """Tell whether the method chooses k and gives cautions, and so answers for that test too."""
    return estimator.chooses_k and hasattr(estimator, "cautions_")


def _own_cautions(estimator: Clusterer) -> list[str]:
    """Return the estimator's ``cautions_`` as a list of text, even if it is a lone sentence."""
    cautions = getattr(estimator, "cautions_", None)
    if cautions is None:
        return []
    if isinstance(cautions, str):
        return [cautions]
    return [str(caution) for caution in cautions]


def _about_previous_k(job: Job) -> list[str]:
    if job.k is None or job.k_source != "previous":
        return []
    count = count_clusters(job)
    # Without structure, no other k would fit better.
    if not count.beyond_chance or count.supports(job.k):
        return []
    return [
        f"The previous run's k = {job.k} no longer fits the data, which supports k = {count.k}. "
        "Give -k auto to use that."
    ]


def _about_number_of_clusters(job: Job, n_clusters: int) -> list[str]:
    if job.k is None or n_clusters == job.k:
        return []
    comparison = "fewer" if n_clusters < job.k else "more"
    return [
        f"{job.short_name} found {counted(n_clusters, 'cluster')}, "
        f"{comparison} than the {job.k:,} asked for."
    ]


def _about_weights(job: Job) -> list[str]:
    weights = job.dataset.graph.adjacency.data
    # Nothing is lost by ignoring weights that are all the same.
    if job.method.uses_weights or weights.size == 0 or weights.min() == weights.max():
        return []
    return [f"The edges have weights, but {job.short_name} cannot use them, so it ignored them."]


def _about_labels(job: Job) -> list[str]:
    n_labelled = count_labelled(job.dataset)
    n_nodes = job.dataset.n_wanted
    if not 0 < n_labelled < n_nodes:
        return []
    return [
        f"The labels cover only {n_labelled:,} of the {n_nodes:,} nodes, "
        "so acc, nmi, ari and f1 describe those nodes alone."
    ]
