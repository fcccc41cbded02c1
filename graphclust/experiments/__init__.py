"""Running and tuning methods. No other package imports Ray or Optuna."""
