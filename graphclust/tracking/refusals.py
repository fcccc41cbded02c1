"""The updates that cannot be delivered although the store is there, and what to tell the user."""

from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from graphclust.errors import GraphclustError, counted
from graphclust.tracking.delivery import Update
from graphclust.tracking.entries import delete_entry, read_entry, write_entry

# A judgement: one cause can refuse thousands of updates, and a few are enough to show it.
MAX_REFUSALS_NAMED = 5


class Refusal(NamedTuple):
    """Why the file at `path` is still in its outbox. `key` is its run's, if that is known."""

    path: Path
    key: str | None
    reason: str


class Refusals:
    """The refused updates of all of a store's outboxes, as far as this command has tried them."""

    def __init__(self) -> None:
        self._by_key: dict[str | None, dict[Path, Refusal]] = defaultdict(dict)

    def __len__(self) -> int:
        return sum(len(refusals) for refusals in self._by_key.values())

    def add(self, refusal: Refusal) -> None:
        """Note a refusal."""
        self._by_key[refusal.key][refusal.path] = refusal

    def forget(self, folder: Path) -> None:
        """Forget the refusals in one outbox, which are about to be tried again."""
        for refusal in self._all():
            if refusal.path.parent == folder:
                del self._by_key[refusal.key][refusal.path]

    def supersede(self, delivered: Update, artifact: Path | None) -> None:
        """Take out of a run's refused updates all that a later one has replaced in the store.

        Otherwise a retry would bring back an old tag, status or artifact.
        """
        if not (artifact or delivered.get("tags") or "status" in delivered):
            return
        refusals = self._by_key.get(delivered["key"], {})
        for path in list(refusals):
            # Another command may have delivered the update since, or the user deleted it.
            with suppress(GraphclustError):
                old, old_artifact = read_entry(path)
                if artifact and old_artifact and artifact.name == old_artifact.name:
                    delete_entry(path)
                    del refusals[path]
                elif (rest := _not_replaced(old, delivered)) != old:
                    write_entry(path, rest, old_artifact)

    def describe(self) -> str:
        """Name the updates and the reasons, and say what to do."""
        refusals = self._all()
        lines = [f"MLflow could not be given {counted(len(refusals), 'update')}:"]
        lines += [f"  {refusal.reason}" for refusal in refusals[:MAX_REFUSALS_NAMED]]
        if len(refusals) > MAX_REFUSALS_NAMED:
            lines.append(f"  and {len(refusals) - MAX_REFUSALS_NAMED:,} more")
        lines.append(
            "Mend the cause, such as a folder that cannot be written or a run that was deleted, "
            "and run `graphclust sync`. To give up instead, delete:"
        )
        lines += [f"  {folder}" for folder in sorted({one.path.parent for one in refusals})]
        return "\n".join(lines)

    def _all(self) -> list[Refusal]:
        refusals = [refusal for by_path in self._by_key.values() for refusal in by_path.values()]
        return sorted(refusals, key=lambda refusal: refusal.path)


def _not_replaced(old: Update, new: Update) -> Update:
    """Return `old` without the tags and the status that `new` sets too."""
    rest = dict(old)
    if "status" in new:
        rest.pop("status", None)
    if isinstance(old.get("tags"), dict):
        new_tags = new.get("tags", {})
        rest["tags"] = {name: text for name, text in old["tags"].items() if name not in new_tags}
    return rest
