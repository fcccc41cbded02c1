"""Opening the tracker. MLflow is imported only if there is something to track."""

from graphclust.tracking.runs import Tracker
from graphclust.tracking.settings import Settings, find_settings


def open_tracker(settings: Settings | None) -> Tracker:
    if settings is None:
        return Tracker()
    from graphclust.tracking.mlflow_runs import MlflowTracker

    return MlflowTracker(settings)


def sync(*, tracking_uri: str | None = None) -> None:
    """Deliver the results that wait on disk, and close the runs of commands that were killed."""
    from graphclust.tracking.mlflow_runs import MlflowTracker

    with MlflowTracker(find_settings(tracking_uri)) as tracker:
        tracker.outboxes.require_delivered()
