"""Fitting names and values to what MLflow accepts, since it refuses a whole batch for one of them.

The rules are those of ``mlflow.utils.validation``, and the widths of its database's columns.
"""

import re

from graphclust.tracking.runs import digest

# This holds for the names of metrics, parameters, tags and runs.
MAX_NAME_LENGTH = 250
MAX_DATASET_NAME_LENGTH = 500
MAX_PARAM_LENGTH = 6000
MAX_TAG_LENGTH = 8000

_ILLEGAL_IN_NAME = re.compile(r"[^\w\-. :/]")
# MLflow wants a name to be a relative path in its shortest form, and not to begin with two dots.
_ILLEGAL_PARTS = ("", ".", "..")


def legal_name(name: str) -> str:
    """Return a name that MLflow accepts for a metric, parameter or tag. A legal one is unchanged.

    Examples
    --------
    >>> legal_name("loss/a+b"), legal_name("loss/a/")
    ('loss/a_b', 'loss/a/_')
    """
    parts = _ILLEGAL_IN_NAME.sub("_", name).split("/")
    legal = "/".join(f"_{part}" if part in _ILLEGAL_PARTS else part for part in parts)
    if legal.startswith(".."):
        legal = f"_{legal}"
    if len(legal) <= MAX_NAME_LENGTH:
        return legal
    # The digest keeps apart two long names that begin alike.
    ending = f"-{digest(name)}"
    return legal[: MAX_NAME_LENGTH - len(ending)] + ending


def legal_text(text: str, max_length: int) -> str:
    """Cut text to `max_length`, and spell out the characters that a database cannot hold.

    Those are NUL, and the lone surrogates that stand for a file name's bytes if it is not UTF-8.
    """
    encodable = text.encode(errors="backslashreplace").decode()
    return encodable.replace("\0", r"\x00")[:max_length]
