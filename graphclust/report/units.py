"""Turning features back into the units of the user's table, and writing such values briefly."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from graphclust.data import Dataset
from graphclust.data.encoders import Encoder, MeaningEncoder, NumberEncoder, VectorEncoder

# Two values are written with the fewest significant digits in this range that tell them apart. A
# float32 holds no more than the last.
SIGNIFICANT_DIGITS = range(3, 8)
# Outside these sizes, a number is shorter with an exponent.
PLAIN_SIZES = (1e-4, 1e15)
# A mean that is whole, or exact to this many digits, may well be a value that its column has.
ROUND_NUMBER_DIGITS = 4
# A share that was summed in float32 may be out by this much.
FLOAT32_ERROR = 1e-6


@dataclass(frozen=True)
class Unit:
    """How one feature relates to the user's values: ``value = feature * scale + origin``.

    Attributes
    ----------
    scale, origin : float
    is_date : bool
        Whether the values are days since 1970.
    zero_is_missing : bool
        Whether a feature of exactly 0 stands for an empty cell.
    is_measurement : bool
        Whether the values are amounts, even if most are 0 or there are only two of them.
    is_readable : bool
        False for a dimension of a text model's vectors, which means nothing to a person.
    """

    scale: float = 1.0
    origin: float = 0.0
    is_date: bool = False
    zero_is_missing: bool = False
    is_measurement: bool = False
    is_readable: bool = True

    def compare(self, inside: float, outside: float) -> tuple[str, str]:
        """Write two values of the feature in the user's units.

        Examples
        --------
        >>> Unit(scale=1000).compare(41.0123, 55.049)
        ('41,000', '55,000')
        >>> Unit(origin=2000).compare(4.01, 6.02)
        ('2,004', '2,006')
        """
        first, second = (feature * self.scale + self.origin for feature in (inside, outside))
        if self.is_date:
            return _as_date(first), _as_date(second)
        for digits in SIGNIFICANT_DIGITS:
            written = _as_number(first, digits), _as_number(second, digits)
            # Rounding must not distort the difference, as it would from 2004 and 2006 to 2010.
            error = max(abs(_rounded(value, digits) - value) for value in (first, second))
            if error <= abs(first - second) / 10:
                break
        return written


def feature_units(dataset: Dataset) -> list[Unit]:
    """Return the unit of each feature. A matrix that was given as it is has its own units."""
    if not dataset.encoders:
        return [Unit()] * dataset.graph.n_features
    return [unit for encoder in dataset.encoders for unit in _units_of(encoder)]


def percent(share: float) -> str:
    """Write a share in whole percent, without rounding a few to none or most to all.

    Examples
    --------
    >>> [percent(share) for share in (0, 0.001, 0.42, 0.999, 1)]
    ['0%', 'under 1%', '42%', 'over 99%', '100%']
    """
    written = f"{share:.0%}"
    if written == "0%" and share > FLOAT32_ERROR:
        return "under 1%"
    if written == "100%" and share < 1 - FLOAT32_ERROR:
        return "over 99%"
    return written


def _units_of(encoder: Encoder) -> Sequence[Unit]:
    if isinstance(encoder, VectorEncoder):
        return [Unit(scale=encoder.spread, origin=mean) for mean in encoder.mean]
    if not isinstance(encoder, NumberEncoder):
        return [Unit(is_readable=not isinstance(encoder, MeaningEncoder))] * encoder.width
    origin, one = encoder.restore(np.array([0, 1])).tolist()
    is_yes_or_no = origin == 0 and one == 1
    return [
        Unit(
            scale=one - origin,
            origin=origin,
            is_date=encoder.date_format is not None,
            zero_is_missing=_zero_is_missing(encoder, origin),
            is_measurement=not is_yes_or_no,
        )
    ]


def _zero_is_missing(encoder: NumberEncoder, origin: float) -> bool:
    """Tell whether only empty cells can have the value `origin`, which is a feature of 0.

    That is so of a standardised column, whose empty cells are given its mean.
    """
    # A column of two values is scaled to run from the one to the other, and the larger is its size.
    ends = encoder.offset, encoder.offset + encoder.spread
    has_two_values = math.isclose(max(map(abs, ends)), 1)
    round_numbers = round(origin), _rounded(origin, ROUND_NUMBER_DIGITS)
    is_round = any(math.isclose(origin, number, rel_tol=1e-12) for number in round_numbers)
    return not has_two_values and not is_round


def _rounded(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")


def _as_number(value: float, digits: int) -> str:
    smallest, largest = PLAIN_SIZES
    if not smallest <= abs(value) < largest:
        return f"{value:.{digits}g}"
    return f"{_rounded(value, digits):,}".removesuffix(".0")


def _as_date(days: float) -> str:
    return str(np.datetime64(round(days), "D"))
