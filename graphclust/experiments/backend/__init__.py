"""Running fits on Ray Tune. No other package imports Ray.

A study, a bench or a refit describes its work as a `messages.FitPlan`, and hands it to a
`pool.Pool`. From there, each fit passes through these modules:

- `resources` decides how many fits run at once, and what each is given.
- `session` starts Ray on this machine, or `cluster` joins the user's cluster. `scaling` waits
  for its workers.
- `tune_adapter` turns each fit into a Tune trial, and `retries` repeats those that lose a worker.
- `worker` runs the fit in a Ray actor, and sends its progress back. `gpu_faults` tells it whether
  a failure is the GPU's.

`ray_internals` holds every private name of Ray that these modules need.
"""

import os

from graphclust.system.garbage import collect_garbage_less_often

# This is set for the workers of a Ray that graphclust starts.
OWN_WORKER_VARIABLE = "GRAPHCLUST_OWN_WORKER"

# A worker imports this package before any library. Most of its start is those imports.
if OWN_WORKER_VARIABLE in os.environ:
    collect_garbage_less_often()
