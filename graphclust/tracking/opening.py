"""Opening a tracker. MLflow is slow to import, so that waits until there is something to track."""

from graphclust.errors import InputError
from graphclust.tracking.runs import Tracker
from graphclust.tracking.settings import Settings, find_settings


def open_tracker(settings: Settings | None) -> Tracker:
    """Return a tracker for the store that `settings` names. For None, it records nothing."""
    if settings is None:
        return Tracker()
    from graphclust.tracking.mlflow_runs import MlflowTracker

    return MlflowTracker(settings)


def open_existing(settings: Settings, wanted: str) -> Tracker:
    """Open a store to look for the run `wanted`. Opening one that is not there would create it."""
    if settings.database and not settings.database.exists():
        raise InputError(f"There is no store at {settings.shown}, so no run called {wanted!r}.")
    return open_tracker(settings)


def sync(*, tracking_uri: str | None = None) -> None:
    """Deliver the results that wait on disk, and close the runs of commands that were killed.

    Results wait on disk when the MLflow store becomes unreachable during a command, or refuses
    them. Any tracked command delivers them as it starts; this function does that and nothing else.

    Parameters
    ----------
    tracking_uri : str, optional
        The MLflow store. By default it is the one that `run` would write to.

    Raises
    ------
    GraphclustError
        If the store cannot be opened, or some results are still waiting or are refused again.
    """
    from graphclust.tracking.mlflow_runs import MlflowTracker

    with MlflowTracker(find_settings(tracking_uri)) as tracker:
        tracker.outboxes.require_delivered()
