"""The most that a file may hold, or claim to hold.

The limits keep a damaged header or a compression bomb from exhausting the memory. They are
judgements, set well above the size of any graph that the methods can cluster.
"""

from graphclust.core.params import MAX_NODES
from graphclust.errors import InputError

# Each key is also the word that the message uses for what was counted.
LIMITS = {
    "nodes": MAX_NODES,
    "edges": 1_000_000_000,
    "features": 5_000_000,
    "values": 8_000_000_000,
    "columns": 50_000,
    "bytes in a line": 8 * 2**20,
    "bytes unpacked": 64 * 2**30,
}
# A sheet's cells are read as Python objects, so it may hold fewer values than an array.
MAX_SHEET_CELLS = 200_000_000
# A Pajek file may count this many vertices beyond one for each of its bytes.
MAX_UNLISTED_VERTICES = 1_000_000

# Compressed text may always unpack to this size. Beyond it, the text may be at most so many times
# as large as its file. Real tables are compressed far less than that.
BYTES_ALWAYS_UNPACKED = 512 * 2**20
MAX_COMPRESSION_RATIO = 300


def check_limit(quantity: str, count: int, limit: int | None = None) -> None:
    """Raise an `InputError` if `count` exceeds `limit`, by default ``LIMITS[quantity]``."""
    if limit is None:
        limit = LIMITS[quantity]
    if count > limit:
        raise InputError(f"{count:,} {quantity} is past the limit of {limit:,}.")


def check_expansion(unpacked_bytes: int, packed_bytes: int) -> None:
    """Raise an `InputError` if a compressed file unpacks to an implausible size."""
    plausible = max(BYTES_ALWAYS_UNPACKED, MAX_COMPRESSION_RATIO * packed_bytes)
    check_limit("bytes unpacked", unpacked_bytes, limit=min(LIMITS["bytes unpacked"], plausible))
