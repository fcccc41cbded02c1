"""Deciding whether to stop a trial early, because it will not win.

Good runs of graph clustering methods often start slowly, so a rule that only compares a trial with
the others at the same step, such as Optuna's median pruner, would stop eventual winners. This rule
asks instead how much the trial could still gain. Its constants were chosen by replaying the curves
of AGC-DRR on the graphs of docs/results.md.
"""

import math
from collections.abc import Sequence

# A trial's progress: pairs of the fraction done and the objective then, where higher is better.
type Curve = Sequence[tuple[float, float]]

# No trial is pruned before this fraction of it is done.
WARM_UP_FRACTION = 0.2
# A trial is given credit for the gains of this many best trials, once that many have finished.
N_LEADERS = 2
# A trial's rate of improvement is measured over this last fraction of its training.
SLOPE_WINDOW = 0.16


def should_prune(curve: Curve, finished: Sequence[Curve]) -> bool:
    """Return whether to prune a running trial, given its `curve` and those of `finished` trials.

    Once past its warm-up, it is pruned if it would end below the best of them in both cases:

    - It goes on improving at its recent rate.
    - It gains as much as any of the leaders did from the same point on.
    """
    if not curve or len(finished) < N_LEADERS:
        return False
    fraction, value = curve[-1]
    if not WARM_UP_FRACTION <= fraction < 1:
        return False
    slopes = _recent_slopes(curve)
    if not slopes:
        return False

    leaders = sorted(finished, key=_final_value, reverse=True)[:N_LEADERS]
    own_gain = max(0.0, *slopes) * (1 - fraction)
    leaders_gains = [_final_value(leader) - _value_at(leader, fraction) for leader in leaders]
    return value + max(own_gain, *leaders_gains) < _final_value(leaders[0])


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
