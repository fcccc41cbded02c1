"""Hyperparameter search. No other package imports Optuna.

A *study* is one search. Each of its *trials* fits one *setting* on one seed, where a setting is a
method together with a value for each searched parameter.

- `spec` works out what to search, from each method's `space`, the `objective`, the `algorithms`
  and any `warm_start`.
- `driver` runs a study. In its `final`, the best setting meets the default, and `voting` forms the
  consensus; `refit` runs the final's fits on a cluster.
- `study` decides which `trial` to run next, with the help of `sampler`, `coverage`, `pruning` and
  `ranking`.
- `store`, `database` and `description` keep a study on disk, and `restoring` reads it back.
  `format_1` and `migration` bring in those of the first release.
- `importance` estimates which parameters mattered. It shares `optuna_adapter` with `sampler`.
"""
