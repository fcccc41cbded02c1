"""Which store to use: the flag, then the environment, then ``mlflow.ini``, then the default."""

import configparser
import os
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

from graphclust.errors import InputError, unknown

INI = Path("mlflow.ini")
SQLITE = "sqlite:///"
_KEYS = ("tracking_uri", "experiment", "artifact_location")


@dataclass(frozen=True, repr=False)
class Settings:
    """Where runs go. `database` is set for a SQLite store."""

    uri: str
    experiment: str
    artifact_location: str | None
    database: Path | None

    @property
    def shown(self) -> str:
        """The store's name, fit to print."""
        return str(self.database or without_credentials(self.uri))


def without_credentials(text: str) -> str:
    """Remove the user and password from every URI in `text`."""
    return re.sub(r"(?i)(password=)[^&\s]+", r"\1***", re.sub(r"://\S*@", "://", text))


def find_settings(uri: str | None = None) -> Settings:
    """Resolve the settings against the working folder, without opening the store."""
    ini = _read_ini()
    uri = uri or os.environ.get("MLFLOW_TRACKING_URI") or ini.get("tracking_uri")
    uri = uri or SQLITE + "mlflow.db"
    experiment = os.environ.get("MLFLOW_EXPERIMENT_NAME") or ini.get("experiment") or "graphclust"
    artifacts = ini.get("artifact_location") or None
    if artifacts and "://" not in artifacts:
        artifacts = Path(artifacts).expanduser().resolve().as_uri()
    if not uri.startswith(SQLITE):
        if uri.startswith("file:") or not ("://" in uri or uri == "databricks"):
            raise InputError(
                f"Cannot track to {uri!r}: give a database or a server, such as {SQLITE}mlflow.db."
            )
        if not uri.startswith(("http", "databricks")):
            artifacts = artifacts or Path("mlartifacts").resolve().as_uri()
        # The driver that is installed with graphclust. SQLAlchemy 2.1 would look for psycopg 3.
        uri = re.sub("^postgres(ql)?://", "postgresql+psycopg2://", uri)
        return Settings(uri, experiment, artifacts, None)
    file, mark, options = uri.removeprefix(SQLITE).partition("?")
    database = Path(unquote(file)).expanduser().resolve()
    artifacts = artifacts or (database.parent / "mlartifacts").as_uri()
    return Settings(sqlite_uri(database) + mark + options, experiment, artifacts, database)


def sqlite_uri(database: Path) -> str:
    return SQLITE + re.sub(r"[%?]", lambda match: quote(match[0]), database.as_posix())


def _read_ini() -> dict[str, str]:
    parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=("#", ";"))
    try:
        parser.read(INI, encoding="utf-8-sig")
    except (configparser.Error, UnicodeDecodeError) as error:
        raise InputError(f"Cannot read {INI}: {without_credentials(str(error))}") from None
    for section in parser.sections():
        if section != "mlflow":
            raise unknown(f"section in {INI}:", section, ["mlflow"])
    values = dict(parser["mlflow"] if "mlflow" in parser else parser.defaults())
    for key in values.keys() - set(_KEYS):
        raise unknown(f"setting in {INI}:", key, _KEYS)
    return {key: value.strip("\"'") for key, value in values.items()}
