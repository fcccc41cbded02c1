"""Keeping the credentials in a URI out of everything that is printed or stored.

A secret can be found in a message only if it is clear where it ends. So a store's URI goes through
`escape_credentials` before any library sees it, and text goes through `without_credentials`.
"""

import re
from urllib.parse import quote

from graphclust.errors import InputError

MASK = "***"

# A user and password end at the first "@" that a well-formed address follows.
_URI = r"""
    (?P<scheme> [^:]* :// )
    (?: (?P<user> .*? ) @ )??
    (?P<address> (?: \[ [^\]]* \] | [^@/:?\s]* ) (?: : \d* )? (?: / {path} )? (?: \? .* )? )
"""
# A web address may have "@" in its path, whereas SQLAlchemy allows "/" in a password.
_WEB_URI = re.compile(_URI.format(path="[^?]*"), re.VERBOSE | re.DOTALL)
_DATABASE_URI = re.compile(_URI.format(path="[^?@]*"), re.VERBOSE | re.DOTALL)

_USER_IN_TEXT = re.compile(
    r"""
    :// (?!/)                               # Three slashes begin a path, which has no user.
    (?: \S* @
      | [^\s/:\[]* : (?! \d+ \b ) [^\n@]* @  # A password with spaces. A port is not one.
    )
    """,
    re.VERBOSE,
)
_SECRET_IN_TEXT = re.compile(
    r"""
    (?P<name>
        (?: password | passwd | pwd )
        # Elsewhere than among a URI's options, these words are innocent, as in max_tokens=5.
      | (?<= [?&;] )
        (?: [\w.-]* (?: token | secret | credential | signature | passphrase ) [\w.-]*
          | [\w.-]* (?: api | access | account | private ) [_-]? key
          | key | sig | auth | authorization | jwt | pass | user | username | uid
        )
    )
    (?P<equals> = | %3D )                   # An ODBC string is escaped as a whole.
    (?: '[^'\n]*' | "[^"\n]*" | \{ [^}\n]* \} )? [^&\s]*
    """,
    re.VERBOSE | re.IGNORECASE,
)


def escape_credentials(uri: str) -> str:
    """Percent-encode the characters that would hide where a URI's credentials end.

    Examples
    --------
    >>> escape_credentials("postgresql://me:open s@same@host/runs")
    'postgresql://me:open%20s%40same@host/runs'
    """
    parts = (_WEB_URI if uri.startswith("http") else _DATABASE_URI).fullmatch(uri)
    if parts is None:
        # There is no telling which part of it is a password, so none of it is repeated.
        raise InputError(
            "The tracking URI is not of the form SCHEME://USER:PASSWORD@HOST:PORT/PATH. "
            "Percent-encode any special characters in it, such as # as %23."
        )
    user = "" if parts["user"] is None else quote(parts["user"], safe=":%") + "@"
    address = re.sub(r"[\s@]", lambda match: quote(match[0]), parts["address"])
    return parts["scheme"] + user + address


def without_credentials(text: str) -> str:
    """Remove the user and password from every URI in `text`, and mask its secret options.

    Examples
    --------
    >>> without_credentials("postgresql://me:secret@host/runs")
    'postgresql://host/runs'
    >>> without_credentials("postgresql://host/runs?token=secret&sslmode=require")
    'postgresql://host/runs?token=***&sslmode=require'
    """
    text = _USER_IN_TEXT.sub("://", text)
    return _SECRET_IN_TEXT.sub(rf"\g<name>\g<equals>{MASK}", text)


def without_masked_options(uri: str) -> str:
    """Remove the options that `without_credentials` has masked, which no server would accept."""
    address, _, options = uri.partition("?")
    kept = "&".join(option for option in options.split("&") if MASK not in option)
    return f"{address}?{kept}" if kept else address


def as_first_release_showed(uri: str) -> str:
    """Return the name under which the first release filed a store's outbox and studies.

    It can still hold credentials, so it is only for recognising those.
    """
    uri = re.sub(r"://\S*@", "://", uri)
    return re.sub(r"(?i)(password=)[^&\s]+", rf"\1{MASK}", uri)
