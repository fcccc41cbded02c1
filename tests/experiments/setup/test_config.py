"""What a run's settings accept, and the messages for what they refuse."""

import re

import numpy as np
import pytest

from graphclust import InputError
from graphclust.experiments.setup.config import Config


@pytest.mark.parametrize(
    ("key", "given", "expected"),
    [
        ("k", " Auto", "auto"),
        ("k", "7", 7),
        ("trials", "1e3", 1000),
        ("seeds", np.int64(2), 2),
        ("gpus", 0, 0),
        ("time_budget", "1h30m", 5400.0),
        ("trial_timeout", 90, 90.0),
    ],
)
def test_a_setting_is_converted_to_its_type(key, given, expected):
    value = getattr(Config().updated(**{key: given}), key)
    assert value == expected
    assert type(value) is type(expected)


@pytest.mark.parametrize(
    ("key", "given", "message"),
    [
        ("k", "many", "k must be a whole number, at least 1, got 'many'."),
        ("seeds", True, "seeds must be a whole number, at least 1, got True."),
        ("time_budget", 0, "The time budget must be a time such as 90s, 10m or 2h, got 0."),
        ("params", 3, "params must map names to values, got 3."),
        ("objective", 3, "objective must be text or a function, got 3."),
    ],
)
def test_a_mistake_gets_one_sentence_with_the_setting_its_rule_and_the_value(key, given, message):
    with pytest.raises(InputError, match=f"^{re.escape(message)}$"):
        Config().updated(**{key: given})
