"""The NMI of a label-free study's winner, beside that of its default and of its best setting.

GRAPHCLUST_DATA=... python benchmarks/tuning_quality.py METHOD TRIALS DATASET...

A setting's NMI is the mean over its finished trials.
"""

import sys

from common import show

import graphclust


def measure(method: str, trials: int, name: str) -> dict:
    study = graphclust.tune(method, name, trials=trials, seeds=1, track=False, quiet=True)
    table = study.to_frame().query("state == 'finished'")
    settings = table.filter(like="params.").astype(str).agg(" ".join, axis=1)
    nmi = table["nmi"].groupby(settings).transform("mean")
    row = {"dataset": name, "settings": settings.nunique(), "default": nmi[0]}
    picked = nmi[study.best_trial]
    return row | {"picked": picked, "best": nmi.max(), "lost": nmi.max() - picked}


if __name__ == "__main__":
    method, trials, *names = sys.argv[1:]
    show([measure(method, int(trials), name) for name in names], digits=3)
