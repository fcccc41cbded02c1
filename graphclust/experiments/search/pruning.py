"""Deciding whether to stop a trial early, because it will not win.

Good runs of graph clustering methods often start slowly, so a rule that only compares a trial with
the others at the same step, such as Optuna's median pruner, would stop eventual winners. This rule
is more cautious. Its constants are judgements that trade time saved against that risk.
"""

import math
import statistics
from collections.abc import Sequence

# A trial's progress: pairs of the fraction done and the objective then, where higher is better.
type Curve = Sequence[tuple[float, float]]

# No trial is pruned before this fraction of it is done.
WARM_UP_FRACTION = 0.5
# No trial is pruned until this many have finished, so that their median means something.
MIN_FINISHED_TRIALS = 4
# A trial is spared if it keeps up with any of this many best trials.
N_LEADERS = 3
# A trial's rate of improvement is measured over this last fraction of its training.
SLOPE_WINDOW = 0.25


def should_prune(curve: Curve, finished: Sequence[Curve]) -> bool:
    """Return whether to prune a running trial, given its `curve` and those of `finished` trials.

    It is pruned only if all of these hold:

    - It is past its warm-up, and enough trials have finished.
    - Its recent rate of improvement would not carry it to the median of their final values.
    - It is behind where each of the best of them was at the same point.
    """
    if not curve or len(finished) < MIN_FINISHED_TRIALS:
        return False
    fraction, value = curve[-1]
    if not WARM_UP_FRACTION <= fraction < 1:
        return False

    slopes = _recent_slopes(curve)
    if not slopes:
        return False
    optimistic_final_value = value + max(0.0, *slopes) * (1 - fraction)
    if optimistic_final_value >= statistics.median(_final_value(other) for other in finished):
        return False

    leaders = sorted(finished, key=_final_value)[-N_LEADERS:]
    return all(value < _value_at(leader, fraction) for leader in leaders)


def _recent_slopes(curve: Curve) -> list[float]:
    """Return the slope from each point within `SLOPE_WINDOW` to the curve's last point."""
    last_fraction, last_value = curve[-1]
    return [
        (last_value - value) / (last_fraction - fraction)
        for fraction, value in curve[:-1]
        if last_fraction - SLOPE_WINDOW <= fraction < last_fraction
    ]


def _final_value(curve: Curve) -> float:
    """Return the value at the end of a curve."""
    _, value = curve[-1]
    return value


def _value_at(curve: Curve, fraction: float) -> float:
    """Return the last value up to `fraction`, or minus infinity if the curve starts later."""
    for point_fraction, value in reversed(curve):
        if point_fraction <= fraction:
            return value
    return -math.inf
