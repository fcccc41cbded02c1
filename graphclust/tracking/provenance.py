"""The code and packages that produced a run."""

import platform
import shutil
import subprocess
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

_PACKAGES = "graphclust mlflow numpy optuna ray scikit-learn scipy torch torch-geometric"


def provenance() -> dict[str, str]:
    """Tags for package versions, and the commits of the working folder and of graphclust."""
    tags = {"version.python": platform.python_version()}
    for package in _PACKAGES.split():
        with suppress(PackageNotFoundError):
            tags[f"version.{package}"] = version(package)
    if commit := _git(Path.cwd(), "rev-parse", "HEAD"):
        changes = _git(Path.cwd(), "status", "--porcelain", "--untracked-files=no")
        tags |= {"mlflow.source.git.commit": commit, "mlflow.source.git.dirty": str(bool(changes))}
    checkout = Path(__file__).parents[2]
    if (checkout / ".git").exists() and (commit := _git(checkout, "rev-parse", "HEAD")):
        tags["version.graphclust.git.commit"] = commit
    return tags


def _git(folder: Path, *arguments: str) -> str:
    if not shutil.which("git"):
        return ""
    command = ["git", "--no-optional-locks", *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    return done.stdout.strip() if done.returncode == 0 else ""
