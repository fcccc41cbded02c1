"""Configs that ship with graphclust; ``--config NAME`` finds them by name."""
