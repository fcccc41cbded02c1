"""Reading lengths of time, such as ``10m``."""

import re
from typing import Any

from graphclust.errors import InputError

_SECONDS_PER_UNIT = {"s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
# A thread cannot be told to wait for much longer: see `threading.TIMEOUT_MAX`.
MAX_DAYS = 100_000
_NUMBER_AND_UNIT = r"(\d+(?:\.\d+)?)\s*(sec|min|[smhd])\s*"


def parse_duration(value: Any, name: str = "duration") -> float:
    """Return the seconds in a positive duration such as ``90``, ``"90s"`` or ``"1h30m"``.

    An error message calls the setting `name`.

    Examples
    --------
    >>> parse_duration("1h30m")
    5400.0
    """
    text = str(value).strip().lower()
    is_bare_number = re.fullmatch(r"[\d.]+", text)
    if is_bare_number:
        text += "s"
    is_well_formed = re.fullmatch(f"(?:{_NUMBER_AND_UNIT})+", text)
    parts = re.findall(_NUMBER_AND_UNIT, text) if is_well_formed else []
    seconds = sum(float(number) * _SECONDS_PER_UNIT[unit] for number, unit in parts)
    if seconds == 0:
        raise InputError(f"The {name} must be a time such as 90s, 10m or 2h, got {value!r}.")
    if seconds > MAX_DAYS * _SECONDS_PER_UNIT["d"]:
        raise InputError(f"The {name} is {value}, past the limit of {MAX_DAYS:,} days.")
    return seconds
