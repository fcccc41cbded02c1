"""What the benchmarks share."""

import json
import platform
import subprocess
import sys
from pathlib import Path

import joblib
import pandas as pd

PAPER_DATASETS = ["acm", "dblp", "cite", "amap"]
GRAPHCLUST = [sys.executable, "-m", "graphclust"]


def command_json(*words: object, folder: str | None = None) -> dict:
    """Run a graphclust command as a user would, and return what it prints."""
    command = [*GRAPHCLUST, *map(str, words), "--json"]
    return json.loads(subprocess.check_output(command, cwd=folder))


def show(rows: list[dict], digits: int = 1) -> None:
    """Print a table, under the hardware that it was measured on."""
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    print(f"{names[0] if names else platform.processor()}, {joblib.cpu_count()} cores")
    print(pd.DataFrame(rows).round(digits).to_string(index=False))
