"""Running, tuning and comparing methods. No other package imports Ray or Optuna.

Each public function has a module of its own: `run`, `tune`, `resume`, `bench`, `predict`, `score`,
`compare`, `dissimilarity` and `report`, with `runs` and `load_result` in `history`. They are built
from these packages:

``setup``
    Checks a request, and turns it into jobs. A job is a method with its parameters and a dataset.
``fit``
    Fits a job, and reports its scores, progress and memory.
``search``
    Chooses the settings that `tune` tries.
``comparison``
    Chooses the fits that `bench` runs.
``backend``
    Runs fits in parallel on Ray.
``results``
    Holds the objects that the public functions return.
"""
