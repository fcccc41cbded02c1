"""Which store to use: the flag, then the environment, then ``mlflow.ini``, then the default."""

import configparser
import os
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

from graphclust.errors import InputError, unknown
from graphclust.tracking.credentials import (
    as_first_release_showed,
    escape_credentials,
    without_credentials,
    without_masked_options,
)

INI_FILE = Path("mlflow.ini")
SQLITE = "sqlite:///"
DEFAULT_URI = f"{SQLITE}mlflow.db"
DEFAULT_EXPERIMENT = "graphclust"
ARTIFACT_FOLDER = "mlartifacts"
_INI_SECTION = "mlflow"
_INI_KEYS = ("tracking_uri", "experiment", "artifact_location")


# The generated repr would show a password in the URI.
@dataclass(frozen=True, repr=False)
class Settings:
    """Where runs are recorded.

    Attributes
    ----------
    uri : str
        The store's tracking URI. It may hold a password, so print `shown` instead.
    experiment : str
        The name of the MLflow experiment.
    artifact_location : str or None
        The URI under which a new experiment keeps its artifacts. None leaves that to the server.
    database : Path or None
        The file, if the store is a SQLite database.
    former_name : str
        What the first release called the store, in its outboxes and studies. Never print it.
    """

    uri: str
    experiment: str
    artifact_location: str | None
    database: Path | None
    former_name: str = ""

    @property
    def shown(self) -> str:
        """The store's path or URI without credentials, which is safe to print."""
        return str(self.database or without_credentials(self.uri))


def find_settings(uri: str | None = None) -> Settings:
    """Work out the settings for the working folder, without opening the store.

    A `uri` that is given takes precedence over the environment and ``mlflow.ini``.
    """
    ini = _read_ini()
    uri = uri or os.environ.get("MLFLOW_TRACKING_URI") or ini.get("tracking_uri") or DEFAULT_URI
    experiment = (
        os.environ.get("MLFLOW_EXPERIMENT_NAME") or ini.get("experiment") or DEFAULT_EXPERIMENT
    )
    artifact_location = ini.get("artifact_location") or None
    if artifact_location and "://" not in artifact_location:
        artifact_location = Path(artifact_location).expanduser().resolve().as_uri()
    if uri.startswith(SQLITE):
        return _sqlite_settings(uri, experiment, artifact_location)
    return _server_settings(uri, experiment, artifact_location)


def find_saved_settings(saved_uri: str) -> Settings:
    """Return the settings for a store whose URI was saved without its credentials.

    They are the usual settings if those name the same store, since they have the credentials.
    """
    usual = find_settings()
    if saved_uri == usual.former_name:
        return usual
    if find_settings(saved_uri).shown == usual.shown:
        return usual
    return find_settings(without_masked_options(saved_uri))


def sqlite_uri(database: Path) -> str:
    """Return the URI of a SQLite file, escaping the characters that are special in one."""
    return SQLITE + re.sub(r"[%?]", lambda match: quote(match[0]), database.as_posix())


def artifacts_beside(database: Path) -> str:
    """Return the URI of the folder in which a SQLite store keeps artifacts by default."""
    return (database.parent / ARTIFACT_FOLDER).as_uri()


def _sqlite_settings(uri: str, experiment: str, artifact_location: str | None) -> Settings:
    """Make the file's path absolute, so that a change of working folder does not move the store."""
    file, separator, options = uri.removeprefix(SQLITE).partition("?")
    database = Path(unquote(file)).expanduser().resolve()
    uri = sqlite_uri(database) + separator + options
    return Settings(
        uri=uri,
        experiment=experiment,
        artifact_location=artifact_location or artifacts_beside(database),
        database=database,
        former_name=as_first_release_showed(uri),
    )


def _server_settings(uri: str, experiment: str, artifact_location: str | None) -> Settings:
    """Return the settings for a database server or an MLflow server."""
    is_folder = uri.startswith("file:") or ("://" not in uri and uri != "databricks")
    if is_folder:
        # A URI that only lacks its scheme may still begin with a user and a password.
        shown = without_credentials(uri).rpartition("@")[2]
        raise InputError(
            f"Cannot track to {shown!r}: give a database or a server, such as {DEFAULT_URI}."
        )
    server_keeps_artifacts = uri.startswith(("http", "databricks"))
    if artifact_location is None and not server_keeps_artifacts:
        artifact_location = Path(ARTIFACT_FOLDER).resolve().as_uri()
    # Name the driver that is installed with graphclust. SQLAlchemy 2.1 would look for psycopg 3.
    uri = re.sub("^postgres(ql)?://", "postgresql+psycopg2://", uri)
    former_name = as_first_release_showed(uri)
    # In a Databricks URI, a profile's name stands in place of a host and a port.
    if not uri.startswith("databricks"):
        uri = escape_credentials(uri)
    return Settings(uri, experiment, artifact_location, database=None, former_name=former_name)


def _ini_fault(error: Exception) -> str:
    """Say what is wrong with ``mlflow.ini`` without quoting a line, which may hold a password."""
    if isinstance(error, configparser.MissingSectionHeaderError):
        return f"there are no section headers before line {error.lineno}. Add [{_INI_SECTION}]."
    if isinstance(error, configparser.ParsingError):
        line_number, _ = error.errors[0]
        return f"line {line_number} is not of the form NAME = VALUE."
    return without_credentials(str(error))


def _read_ini() -> dict[str, str]:
    """Return the settings in ``mlflow.ini``, which are none if there is no such file."""
    parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=("#", ";"))
    try:
        parser.read(INI_FILE, encoding="utf-8-sig")
    except (configparser.Error, UnicodeDecodeError) as error:
        raise InputError(f"Cannot read {INI_FILE}: {_ini_fault(error)}") from None
    for section in parser.sections():
        if section != _INI_SECTION:
            raise unknown(f"section in {INI_FILE}:", section, [_INI_SECTION])
    values = parser[_INI_SECTION] if _INI_SECTION in parser else parser.defaults()
    for key in values:
        if key not in _INI_KEYS:
            raise unknown(f"setting in {INI_FILE}:", key, _INI_KEYS)
    return {key: value.strip("\"'") for key, value in values.items()}
