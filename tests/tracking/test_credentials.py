"""The credentials in a tracking URI are used, but never shown or stored."""

from pathlib import Path

import pytest
from sqlalchemy import make_url

import graphclust
from graphclust.experiments.search.description import _describe_tracking
from graphclust.tracking.credentials import without_credentials
from graphclust.tracking.outbox import outbox_root
from graphclust.tracking.runs import digest
from graphclust.tracking.settings import find_saved_settings, find_settings

PASSWORDS = ["s3c s3c", "s3c@s3c", "s3c/s3c", "12/s3c", "s3c?a=s3c", "s3c#s3c", "s3c @:/ s3c"]
OPTIONS = [
    "token=s3c",
    "passwd=s3c",
    "PWD=s3c",
    "password=s3c s3c&sslmode=require",
    "sslmode=require&password=s3c@s3c",
    "access_token=s3c&client_secret=s3c&api-key=s3c&user=s3c",
    "odbc_connect=DRIVER={ODBC Driver 18};SERVER=db;PWD={s3c; s3c}",
    "odbc_connect=SERVER%3Ddb%3BPWD%3Ds3c",
]
URIS = [
    *(f"postgresql://me:{password}@127.0.0.1:1/runs" for password in PASSWORDS),
    *(f"postgresql://127.0.0.1:1/runs?{options}" for options in OPTIONS),
    "http://me:s3c s3c@127.0.0.1:1/me@work",
    "http://s3c@127.0.0.1:1?token=s3c",
]


@pytest.mark.parametrize("uri", URIS)
def test_a_study_saves_no_secret_and_finds_its_store_again(uri, monkeypatch):
    settings = find_settings(uri)
    saved_uri = _describe_tracking(settings)["uri"]
    for text in (saved_uri, settings.shown, without_credentials(f"'{settings.uri}' is down")):
        assert "s3c" not in text
        assert "://127.0.0.1:1" in text

    without_secrets = find_saved_settings(saved_uri).uri
    assert "://127.0.0.1:1" in without_secrets
    assert "***" not in without_secrets
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    assert find_saved_settings(saved_uri) == settings


@pytest.mark.parametrize("password", PASSWORDS)
def test_the_database_is_given_the_password_as_it_was_typed(password):
    url = make_url(find_settings(f"postgresql://me:{password}@db/runs").uri)
    assert (url.username, url.password, url.host, url.database) == ("me", password, "db", "runs")


@pytest.mark.parametrize(
    "uri",
    [
        "postgresql://me:s3c @s3c@127.0.0.1:{port}/runs",
        "postgresql://127.0.0.1:{port}/runs?passwd=s3c s3c",
        "http://me:s3c s3c@127.0.0.1:{port}?token=s3c",
        "nonsense://me:s3c s3c@127.0.0.1:{port}",
        "me:s3c@127.0.0.1:{port}",
        "postgresql://me:s3c",
    ],
)
def test_no_error_repeats_a_secret(uri, cli, free_port, caplog):
    result = cli("sync", "--tracking-uri", uri.format(port=free_port()))
    assert result.stderr.startswith("Error: ")
    assert "s3c" not in result.output + caplog.text


@pytest.mark.parametrize("text", ["tracking_uri = x://me:s3c@s3c s3c@db", "[mlflow]\ns3c@db"])
def test_a_broken_ini_is_not_quoted(text):
    Path("mlflow.ini").write_text(text)
    with pytest.raises(graphclust.InputError, match=r"line \d") as raised:
        find_settings()
    assert "s3c" not in str(raised.value)


def test_tags_parameters_and_tracebacks_hold_no_secret(track, store):
    text = "postgresql://me:s3c s3c@db/runs?token=s3c and password='s3c s3c'"
    with track() as tracker:
        run = tracker.start("first", {"source": text}, {"source": text})
        run.end("failed", f"Traceback\nOSError: {text}")
    stored = store().get_run(run.id)
    assert stored.data.params["source"] == "postgresql://db/runs?token=*** and password=***"
    assert "s3c" not in repr(stored) + store().artifact(run.id, "traceback.txt").read_text()


@pytest.mark.parametrize(
    "text",
    [
        "graphclust run gae -p max_tokens=5 -p key=id",
        "sqlite:////home/me@work/mlflow.db",
        "http://127.0.0.1:5000 is down, so write to me@work",
        "postgresql://db/runs?sslmode=require&sslkey=client.key",
    ],
)
def test_innocent_text_is_left_alone(text):
    assert without_credentials(text) == text


@pytest.mark.parametrize(
    ("uri", "released_name"),
    [
        ("http://db?password=a&token=b", "http://db?password=***&token=b"),
        ("http://me:a b@db", "http://me:a b@db"),
    ],
)
def test_what_the_first_release_filed_under_a_secret_is_found(uri, released_name, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    assert find_saved_settings(released_name) == find_settings()
    released_outboxes = Path(".graphclust/outbox", digest(released_name)).resolve()
    released_outboxes.mkdir(parents=True)
    assert outbox_root(find_settings()) == released_outboxes
