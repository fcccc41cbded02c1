"""The most that a file may hold, or claim to."""

from graphclust.errors import InputError

LIMITS = {
    "nodes": 200_000_000,
    "edges": 1_000_000_000,
    "features": 5_000_000,
    "values": 8_000_000_000,
    "columns": 50_000,
    "bytes in a line": 2**23,
    "bytes unpacked": 64 * 2**30,
}
# Past this size, compressed text may grow only so many times. Real tables grow far less.
FREE_EXPANSION, MAX_EXPANSION = 2**29, 300


def check_limit(what: str, count: int, limit: int | None = None) -> None:
    limit = LIMITS[what] if limit is None else limit
    if count > limit:
        raise InputError(f"{count:,} {what} is past the limit of {limit:,}.")


def check_expansion(unpacked: int, packed: int) -> None:
    most = min(LIMITS["bytes unpacked"], max(FREE_EXPANSION, MAX_EXPANSION * packed))
    check_limit("bytes unpacked", unpacked, most)
