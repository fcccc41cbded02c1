"""A program that uses graphclust, and writes to observed.json what that did to its own settings.

Its argument, ``host`` or ``graphclust``, says which of the two imports MLflow first.
"""

import importlib
import json
import logging
import os
import pkgutil
import sys
import warnings
from pathlib import Path

import matplotlib
import sqlalchemy

# Importing these adds warning filters and variables of their own, whoever does it.
LIBRARIES = ["numba", "optuna", "pandas", "polars", "ray.tune", "sklearn.cluster", "torch"]
# The host program configures loggers that MLflow's import would reset.
HOST_LOGGERS = ["mlflow", "alembic", "huey", "sqlalchemy.engine"]


def current_settings(loggers):
    settings = {f"variable {name}": value for name, value in os.environ.items()}
    # Reading the backend from rcParams would make matplotlib choose one.
    for name in matplotlib.rcParams.keys() - {"backend"}:
        settings[f"matplotlib {name}"] = repr(matplotlib.rcParams[name])
    settings["matplotlib backend"] = matplotlib.get_backend(auto_select=False)
    settings["warning filters"] = repr(warnings.filters)
    for logger in loggers:
        settings[f"logger {logger.name}"] = repr((logger.level, logger.propagate, logger.handlers))
    settings["database log filters"] = repr(logging.getLogger("mlflow.store.db.utils").filters)
    return settings


def changes(before, after):
    return {
        name: [before.get(name), after.get(name)]
        for name in before | after
        if before.get(name) != after.get(name)
    }


def note_mlflow_variables(seen):
    """Add the variables that MLflow would read at this moment to `seen`, unless they are in it."""
    variables = {
        name: value
        for name, value in os.environ.items()
        if name.startswith(("MLFLOW_", "PGCONNECT_"))
    }
    if variables not in seen:
        seen.append(variables)


def main(first_importer):
    for library in LIBRARIES:
        importlib.import_module(library)
    if first_importer == "host":
        importlib.import_module("mlflow.store.tracking.sqlalchemy_store")
    for name in HOST_LOGGERS:
        logging.getLogger(name).setLevel(logging.INFO)
    loggers = [logging.root]
    for logger in logging.root.manager.loggerDict.values():
        if isinstance(logger, logging.Logger):
            loggers.append(logger)

    at_import = []
    at_queries = []

    def watch_imports(event, arguments):
        if event == "import" and arguments[0] == "mlflow":
            note_mlflow_variables(at_import)

    sys.addaudithook(watch_imports)
    sqlalchemy.event.listen(
        sqlalchemy.Engine, "before_cursor_execute", lambda *_: note_mlflow_variables(at_queries)
    )

    at_start = current_settings(loggers)
    import graphclust

    for module in pkgutil.walk_packages(graphclust.__path__, "graphclust."):
        importlib.import_module(module.name)
    after_importing = current_settings(loggers)

    result = graphclust.run("kmeans", quiet=True)
    graphclust.write_report(result.run_id, "report.html")
    graphclust.sync()
    observed = {
        "changed by importing": changes(at_start, after_importing),
        "changed by a tracked run": changes(after_importing, current_settings(loggers)),
        "variables as MLflow was imported": at_import,
        "variables at each query": at_queries,
    }
    Path("observed.json").write_text(json.dumps(observed))


if __name__ == "__main__":
    main(sys.argv[1])
