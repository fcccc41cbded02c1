"""What ``mlflow.pyfunc.load_model`` and ``mlflow models serve`` run to open a saved model."""

from pathlib import Path
from typing import Any

import pandas as pd

from graphclust.errors import InputError
from graphclust.model import Model
from graphclust.model.files import read_model
from graphclust.model.requests import answer
from graphclust.tracking.environment import importing_mlflow

with importing_mlflow():
    from mlflow.exceptions import MlflowException


class ServedModel:
    """A model behind MLflow's interface."""

    def __init__(self, model: Model) -> None:
        self._model = model

    def predict(self, model_input: Any, params: Any = None) -> pd.DataFrame:
        """Place the nodes of a frame, as `graphclust.model.requests` describes."""
        try:
            return answer(self._model, model_input)
        except InputError as error:
            # A server passes on the message of this error alone, with the status 400.
            raise MlflowException.invalid_parameter_value(str(error)) from None

    def get_raw_model(self) -> Model:
        """Return the `Model`, whose own ``predict`` takes whole graphs and files."""
        return self._model


def _load_pyfunc(path: str) -> ServedModel:
    """Open the model in a folder. MLflow looks for a function of this name."""
    return ServedModel(read_model(Path(path), shown=path))
