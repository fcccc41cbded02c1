"""The process behind `graphclust ui`: MLflow's own server, with a script added to its page.

Its arguments are those of `serve`, and the store's URI is in the variable `URI_VARIABLE`. MLflow
keeps the choices that the script makes in the browser alone, so no tag, saved view or option of
``mlflow server`` can make them.
"""

import json
import os
import sys
import warnings
from pathlib import Path

from graphclust.tracking.settings import ARTIFACT_FOLDER

URI_VARIABLE = "MLFLOW_BACKEND_STORE_URI"

# The UI's default table of runs shows no parameter or metric.
TABLE_VIEW = {
    "selectedColumns": [
        "attributes.`Dataset`",
        "params.`method`",
        "params.`k`",
        "tags.`kind`",
        "metrics.`clusters`",
        "metrics.`score`",
        "metrics.`modularity`",
        "metrics.`nmi`",
        "metrics.`fit_seconds`",
    ]
}

# If a later MLflow renames what this refers to, it does nothing.
_SCRIPT = """<script>
// These are only defaults, so what the user chooses in the UI stays chosen.
for (const [key, value] of Object.entries(DEFAULTS)) {
  if (localStorage.getItem(key) === null) {
    localStorage.setItem(key, JSON.stringify(value));
  }
}

// Compare has the metrics' names in one grid and their values in another, and scrolls only that.
document.addEventListener("scroll", (event) => {
  const [names, values] = document.querySelectorAll(".CompareRunView .ReactVirtualized__Grid");
  if (event.target === values) {
    names.scrollTop = values.scrollTop;
  }
}, {capture: true});
</script>"""


def serve(host: str, port: int, experiment_id: str) -> None:
    """Serve the UI until this process is ended."""
    # MLflow's own import of this deprecated module is nothing that a user could act on.
    warnings.filterwarnings("ignore", message="starlette.middleware.wsgi is deprecated")
    # MLflow turns on its guards for a server if it finds that uvicorn was imported before it.
    import uvicorn
    from mlflow import server
    from mlflow.server import constants
    from mlflow.server.fastapi_app import create_fastapi_app
    from mlflow.server.handlers import initialize_backend_stores

    # These are the defaults of `mlflow server`, which a store that it created relies on.
    os.environ[constants.SERVE_ARTIFACTS_ENV_VAR] = "true"
    destination = os.environ.get("MLFLOW_ARTIFACTS_DESTINATION", ARTIFACT_FOLDER)
    os.environ[constants.ARTIFACTS_DESTINATION_ENV_VAR] = destination
    uri = os.environ[URI_VARIABLE]
    initialize_backend_stores(uri, uri, default_artifact_root="mlflow-artifacts:/")

    page = Path(str(server.app.static_folder), "index.html").read_text(encoding="utf-8")
    script = _SCRIPT.replace("DEFAULTS", json.dumps(_browser_defaults(experiment_id)))
    server.app.view_functions["serve"] = lambda: page.replace("</head>", f"{script}</head>")
    uvicorn.run(create_fastapi_app(), host=host, port=port, log_level="warning")


def _browser_defaults(experiment_id: str) -> dict[str, object]:
    """Return what to put in the browser's local storage, under MLflow's own keys."""
    table_key = f'MLflowLocalStorage-1.1-ExperimentPage-["{experiment_id}"]-ReactComponentState'
    return {
        # Start on the pages for model training rather than those for GenAI.
        "mlflow.workflowType_v1": "machine_learning",
        # The assistant's panel opens by itself, over the scores, unless it has done so before.
        "mlflow.assistant.fab.autoOpenedOnFirstLoad_v1": True,
        # The link from a run back to the table leaves the saved view.
        table_key: TABLE_VIEW,
    }


if __name__ == "__main__":
    serve(host=sys.argv[1], port=int(sys.argv[2]), experiment_id=sys.argv[3])
