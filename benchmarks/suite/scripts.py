"""The sections that are scripts of their own, which take further arguments when run alone."""

import subprocess
import sys
from collections.abc import Callable

from recording import ROOT

from .measuring import Options


def section(script: str, *arguments: str) -> Callable[[Options], None]:
    """Return a section that runs a script in ``benchmarks``, whatever the options."""
    return lambda _options: _run(script, *arguments)


def epochs_beside_peers(options: Options) -> None:
    """Record an epoch of each method beside PyAGC and PyDGC, on the real graphs."""
    if options.peer_folder is not None:
        methods = [",".join(options.only)] if options.only else []
        _run("method_speed.py", options.peer_folder, *methods)


def _run(script: str, *arguments: str) -> None:
    subprocess.run([sys.executable, ROOT / "benchmarks" / script, *arguments], check=True)
