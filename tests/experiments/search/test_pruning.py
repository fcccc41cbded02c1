"""The pruning rule, on made-up curves. A shape maps the fraction done to the objective."""

import numpy as np
import pytest

from graphclust.experiments.search.pruning import should_prune

FRACTIONS = np.arange(1, 21) / 20


def curve(shape):
    return [(fraction, shape(fraction)) for fraction in FRACTIONS]


def flat(level):
    return lambda fraction: level


def jump(to, after):
    return lambda fraction: to if fraction > after else 0.0


def pruned_at(shape, finished):
    """Return the fraction done at which a trial of this shape is pruned, or None if it is not."""
    so_far = []
    for fraction, value in curve(shape):
        so_far.append((fraction, value))
        if should_prune(so_far, finished):
            return fraction
    return None


QUICK_STARTERS = [curve(flat(level)) for level in (0.5, 0.6, 0.7, 0.8)]


def test_a_flat_loser_is_pruned_after_a_fifth():
    assert pruned_at(flat(0.3), QUICK_STARTERS) == 0.2


def test_nothing_is_pruned_on_little_evidence():
    assert pruned_at(flat(0.0), QUICK_STARTERS[:1]) is None


@pytest.mark.parametrize(
    "shape",
    [lambda fraction: 0.9 * fraction, lambda fraction: 0.9 * fraction**0.5, flat(0.8)],
    ids=["steady", "slowing", "tied"],
)
def test_a_trial_that_is_on_course_to_lead_survives(shape):
    assert pruned_at(shape, QUICK_STARTERS) is None


def test_a_trial_that_levels_off_below_the_leader_is_pruned_soon_after():
    assert 0.4 < pruned_at(lambda fraction: min(0.75, 2 * fraction), QUICK_STARTERS) <= 0.55


def test_a_late_leader_protects_trials_that_look_like_it():
    late_leader = curve(jump(to=0.9, after=0.8))
    assert pruned_at(jump(to=0.85, after=0.8), QUICK_STARTERS) == 0.2
    assert pruned_at(jump(to=0.95, after=0.8), [*QUICK_STARTERS, late_leader]) is None
