"""Recording runs in MLflow. No other package imports MLflow.

Experiments see only the `Tracker` and `Run` interfaces of ``runs``, and get a tracker from
``opening``. Behind those, data flows one way:

1. ``mlflow_runs`` buffers what a run logs, and turns it into updates in plain JSON.
2. ``outbox`` passes each update on, or keeps it on disk as one of its ``entries`` while the store
   is unreachable. ``refusals`` keeps track of those that a reachable store would not take.
3. ``delivery`` fits an update to MLflow's ``limits`` and writes it to the store, which ``settings``
   chose and ``store`` opened.

For the command `run`, ``forwarding`` has all of that done in a ``second_process``.

``credentials`` keeps passwords out of what is shown, and ``privacy`` decides who may read a store.

Every import of MLflow, and every call to it, is made inside a block from ``environment``.
"""
