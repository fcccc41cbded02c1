"""The templates, and the values that they are filled with, for a page or for a notebook."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from graphclust.errors import counted
from graphclust.report.colours import colour_of
from graphclust.report.findings import bench_leaders, find
from graphclust.report.old_accounts import with_current_keys
from graphclust.report.tables import ResultTable
from graphclust.report.trials import cell_text, prepare_study
from graphclust.report.units import percent


def template_values(account: Mapping[str, Any]) -> dict[str, Any]:
    """Return the sections of an account of any version, as the templates expect them."""
    values = with_current_keys(account)
    if values["run"]:
        values["findings"] = find(values["run"])
    if values["study"]:
        values["study"] = prepare_study(values["study"])
    if values["bench"]:
        values["bench"] |= {"table": ResultTable.from_json(values["bench"]["table"])}
        values["bench_leaders"] = bench_leaders(values["bench"])
    return values


@cache
def templates() -> Environment:
    """Return the environment of the folder ``templates``."""
    # Ids, column names and values are the user's text, so everything is escaped.
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "colour": colour_of,
        "percent": percent,
        "cell_text": cell_text,
        "counted": counted,
        "thousands": "{:,}".format,
    }
    return environment
