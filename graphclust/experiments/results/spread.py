"""How much a score varies between seeds."""

import statistics
from collections.abc import Mapping, Sequence

# What follows a score's name in that of its standard deviation, in MLflow.
DEVIATION_SUFFIX = "_std"


def sample_deviation(values: Sequence[float]) -> float | None:
    """Return the standard deviation with n - 1 as its divisor, or None for a single value.

    Examples
    --------
    >>> sample_deviation([1.0, 2.0, 3.0]), sample_deviation([1.0])
    (1.0, None)
    """
    return statistics.stdev(values) if len(values) > 1 else None


def deviation_metrics(deviations: Mapping[str, float | None]) -> dict[str, float]:
    """Return the deviations that exist, under their names in MLflow."""
    return {
        name + DEVIATION_SUFFIX: value for name, value in deviations.items() if value is not None
    }


def in_percent(mean: float, deviation: float | None = None) -> str:
    """Format a mean of fractions in percent, followed by its deviation if it has one.

    Examples
    --------
    >>> in_percent(0.9112, 0.0021), in_percent(-0.0001)
    ('91.1 ± 0.2', '0.0')
    """
    text = f"{100 * mean:z.1f}"
    return text if deviation is None else f"{text} ± {100 * deviation:.1f}"
