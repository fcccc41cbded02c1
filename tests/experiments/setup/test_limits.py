"""Absurd settings are refused before any work is done."""

import math
from itertools import product
from pathlib import Path
from typing import get_args

import numpy as np
import pytest

import graphclust
from graphclust import Choice, Clusterer, Float, InputError, Int, param
from graphclust.experiments.comparison.config import BenchConfig, read_bench_config
from graphclust.experiments.search.space import applies, count_settings
from graphclust.experiments.setup.config import Config, read_config
from graphclust.registry import get_method
from graphclust.system import limits

NOT_FINITE = (math.nan, math.inf, -math.inf, "nan", "inf", "1e999")
METHODS = [summary["name"] for summary in graphclust.methods()]


def chain_of_aliases(first, template, n_uses):
    lines = [f"a0: &a0 {first}"]
    for level in range(1, 40):
        uses = ", ".join([f"*a{level - 1}"] * n_uses)
        lines.append(f"a{level}: &a{level} {template % uses}")
    return "\n".join(lines)


CONFIGS = {
    "lists of aliases": (chain_of_aliases("x" * 1000, "[%s]", 9).split("\na9")[0], "1 MB, once"),
    "merged aliases": (chain_of_aliases("{key: 1}", "{<<: [%s]}", 9), "limit of"),
    "a chain of aliases": (chain_of_aliases("[]", "[%s]", 1), "32 levels"),
    "an alias in itself": ("params: &a {b: *a}", "32 levels"),
    "deep lists": ("params:\n" + "- " * 5000, "32 levels"),
    "a long file": ("#" * 2**20 + "\nk: 2", "limit of 1 MB"),
}


@pytest.mark.parametrize("read", [read_config, read_bench_config])
@pytest.mark.parametrize("kind", CONFIGS)
def test_a_config_that_would_fill_the_memory_is_refused(kind, read):
    text, message = CONFIGS[kind]
    Path("bomb.yaml").write_text(text)
    with pytest.raises(InputError, match=rf"bomb\.yaml.*{message}"):
        read("bomb.yaml")


def test_rows_can_share_settings_through_aliases():
    Path("bench.yaml").write_text(
        "methods:\n"
        "  - {method: ssgc, params: &shared {hops: 2, alpha: 0.1}}\n"
        "  - {method: ssgc, name: far, params: {<<: *shared, hops: 9}}\n"
    )
    assert read_bench_config("bench.yaml").methods[1].params == {"hops": 9, "alpha": 0.1}


@pytest.mark.parametrize("config", [Config(), BenchConfig()], ids=["run", "bench"])
@pytest.mark.parametrize("key", ["k", "seed", "seeds", "trials", "gpus", "trial_timeout"])
def test_an_absurd_count_is_refused(config, key):
    for value in (10**14, -(10**14), *NOT_FINITE):
        with pytest.raises(InputError, match=key.replace("_", " ")):
            config.updated(**{key: value})


def test_a_refusal_states_the_limit():
    assert Config().updated(seeds=10_000).seeds == 10_000
    with pytest.raises(InputError, match=r"^seeds is 10001, past the limit of 10,000\.$"):
        Config().updated(seeds=10_001)


def test_a_bench_is_refused_before_its_grid_is_expanded():
    row = {"method": "ssgc", "grid": dict.fromkeys(["hops", "alpha", "components"], [1] * 300)}
    with pytest.raises(InputError, match="27,000,000 rows in a bench is past the limit of 10,000"):
        graphclust.bench([row], track=False)
    row = {"method": "ssgc", "grid": {"hops": [1] * 300}}
    with pytest.raises(InputError, match="3,000,000 cells in a bench"):
        graphclust.bench([row], seeds=10_000, track=False)


def test_absurd_numbers_of_neighbours_are_refused(monkeypatch):
    with pytest.raises(InputError, match="knn is 1000000000, past the limit"):
        graphclust.load("demo:20", knn=10**9)
    with pytest.raises(InputError, match="neighbours is 1000000000, past the limit"):
        graphclust.dissimilarity("uet", "demo:20", neighbours=10**9, quiet=True)
    monkeypatch.setattr(limits, "usable_memory", lambda: 1000)
    with pytest.raises(InputError, match="20 nodes to 19 neighbours each would need"):
        graphclust.load(features=np.eye(20), knn=1000)
    with pytest.raises(InputError, match="380 neighbours would need"):
        graphclust.dissimilarity("uet", "demo:20", neighbours=1000, quiet=True)


@pytest.mark.parametrize("method", METHODS)
def test_every_number_of_a_method_has_limits_that_its_search_keeps_to(method):
    for name, parameter in get_method(method).declared.items():
        types = {parameter.annotation, *get_args(parameter.annotation)}
        if types.isdisjoint({int, float}):
            continue
        too_large = 10**9 if int in types and name != "random_state" else 10**10
        for value in (too_large, 10**400, 1e308, -1e308, *NOT_FINITE):
            with pytest.raises(InputError, match=f"^{name} "):
                parameter.parse(value)
        searched = parameter.search or ()
        if isinstance(searched, Float):
            searched = (searched.low, searched.high)
        for value in (parameter.default, *searched):
            assert parameter.parse(value) == value


def test_a_plugin_can_have_numbers_past_the_usual_limits():
    class Large(Clusterer):
        by_default: int = param(10**8)
        by_search: int = param(1, search=Int(1, 10**8))
        by_bound: int = param(1, le=10**10)

    for parameter in Large.method_params().values():
        assert parameter.parse(10**10) == 10**10
        with pytest.raises(InputError, match="past the limit of -"):
            parameter.parse(-(10**11))


@pytest.mark.parametrize("arguments", [(0, math.inf), (math.nan, 1), (0, 1, False, 1e-320)])
def test_a_range_without_end_is_refused(arguments):
    with pytest.raises(InputError, match="The search range"):
        Float(*arguments)


def test_settings_are_counted_as_if_each_were_listed():
    space = {
        "a": Float(0, 1, step=0.1),
        "b": Choice("x", "y", when={"a": [0.3, 0.35, 1.0, 7.0]}),
        "c": Int(1, 3, when={"b": ["y"], "a": [0.3, 0.5]}),
    }
    defaults = {"a": 0.0, "b": "y", "c": 1}
    settings = set()
    for indices in product(*(range(one.n_values) for one in space.values())):
        chosen = {}
        for (name, one), index in zip(space.items(), indices, strict=True):
            if applies(one, defaults | chosen):
                chosen[name] = one.value_at(index)
        settings.add(tuple(chosen.items()))
    assert count_settings(space, defaults) == len(settings)


def test_a_long_range_with_a_condition_on_it_is_counted_without_going_through_it():
    space = {"a": Int(1, 10**11), "b": Choice("x", "y", when={"a": [5]})}
    assert count_settings(space, {}) == 10**11 + 1
