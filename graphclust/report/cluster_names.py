"""Short, distinct names for the clusters of one level."""

from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from graphclust.core.graph import Column
from graphclust.report.attributes import DistinguishingAttribute, word_of
from graphclust.report.phrases import Phrases, is_unspaced

# Judgements of what a reader takes in at a glance. Lengths are in characters.
TERMS_IN_NAME = 3
MAX_NAME_LENGTH = 72
MAX_PART_LENGTH = 32
# A category or a number is in a name only if it fits more than this share of the members.
MOST_MEMBERS = 0.5
# No one word is in most short texts. A word is in a name if it fits at least this share of as many
# members as the best attribute does. It is a judgement.
MIN_RELATIVE_FIT = 0.25
# Two words are forms of one if they start with this many of the same letters, and then neither
# goes on for more than an ending. That needs no knowledge of the language. Both are judgements.
MIN_STEM_LENGTH = 4
MAX_ENDING_LENGTH = 3
# With more than this share of its edges inside, a cluster is tight-knit.
TIGHT_KNIT_SHARE = 0.75


class Evidence(NamedTuple):
    """What a cluster can be named after.

    Attributes
    ----------
    number : str
    attributes : list of DistinguishingAttribute
    phrases : Phrases
        Those in its members' titles or texts.
    typical_member : str or None
        What its most typical member is called, unless that is only a number or a code.
    size : int
    inside : float or None
        The share of its edge weight that stays inside, or None if it has no edges.
    """

    number: str
    attributes: list[DistinguishingAttribute]
    phrases: Phrases
    typical_member: str | None
    size: int
    inside: float | None


def name_clusters(clusters: Sequence[Evidence]) -> list[str]:
    """Return a different name for each of the `clusters`, which have the same parent."""
    terms = [_terms(cluster) or [_name_without_attributes(cluster)] for cluster in clusters]
    lengths = [_count_terms_that_fit(its_terms) for its_terms in terms]
    while True:
        chosen = [its_terms[:length] for its_terms, length in zip(terms, lengths, strict=True)]
        uses = Counter(map(frozenset, chosen))
        alike = [at for at, its_terms in enumerate(chosen) if uses[frozenset(its_terms)] > 1]
        extendable = [at for at in alike if lengths[at] < min(len(terms[at]), TERMS_IN_NAME + 1)]
        if not extendable:
            break
        for at in extendable:
            lengths[at] += 1
    names = [", ".join(its_terms) for its_terms in chosen]
    for at in alike:
        names[at] += f" ({clusters[at].number})"
    return names


def _terms(cluster: Evidence) -> list[str]:
    """Return what can be said of most of a cluster's members, without saying anything twice."""
    if not cluster.attributes:
        return []
    # What the members lack names them only if nothing that they have does.
    had = [attribute for attribute in cluster.attributes if attribute.level != "not"]
    terms = _distinct_terms(had, cluster.phrases) if had else []
    terms = terms or _distinct_terms(cluster.attributes, cluster.phrases)
    return terms or [_hedged(cluster.attributes[0])]


def _distinct_terms(attributes: list[DistinguishingAttribute], phrases: Phrases) -> list[str]:
    least_fit_of_word = MIN_RELATIVE_FIT * max(attribute.fits for attribute in attributes)
    # A term is kept under what it is about: a phrase's tokens, or a column of the table.
    terms: dict[tuple[str, ...] | str, str] = {}
    for attribute in attributes:
        column = attribute.column
        is_like_word = column.kind != "categorical" and not attribute.level
        if attribute.fits <= (least_fit_of_word if is_like_word else MOST_MEMBERS):
            continue
        level = f"{attribute.level} " if attribute.level else ""
        if column.kind != "text":
            subject = column.source if column.kind == "categorical" else column.name
            terms.setdefault(subject, level + _label(column))
            continue
        tokens = phrases.around(word_of(column))
        term = level + _shortened(("" if is_unspaced(tokens[0]) else " ").join(tokens))
        repeated = [used for used in terms if isinstance(used, tuple) and _repeats(tokens, used)]
        if not repeated:
            terms[tuple(tokens)] = term
        elif len(repeated) == 1 and len(repeated[0]) == 1 and len(tokens) > 1:
            # A phrase takes the place of a lone word of it, as "neural networks" does of "network".
            entries = list(terms.items())
            entries[list(terms).index(repeated[0])] = tuple(tokens), term
            terms = dict(entries)
    return list(terms.values())


def _hedged(attribute: DistinguishingAttribute) -> str:
    """Name an attribute that fits only some of the members."""
    level = f"{attribute.level} " if attribute.level else ""
    return f"partly {level}{_label(attribute.column)}"


def _repeats(tokens: Sequence[str], words_used: Sequence[str]) -> bool:
    if is_unspaced(tokens[0]):
        # Different words often have a character in common.
        return 2 * sum(token in words_used for token in tokens) > len(tokens)
    return any(
        _are_one_word(token.lower(), used.lower()) for token in tokens for used in words_used
    )


def _are_one_word(first: str, second: str) -> bool:
    if first == second:
        return True
    if any(character.isdigit() for character in first + second):
        return False
    are_same = (one == other for one, other in zip(first, second, strict=False))
    stem_length = sum(takewhile(bool, are_same))
    ending_length = max(len(first), len(second)) - stem_length
    return stem_length >= MIN_STEM_LENGTH and ending_length <= MAX_ENDING_LENGTH


def _label(column: Column) -> str:
    """Shorten a feature's name. A category's column and value are shortened separately."""
    if column.kind == "text":
        return _shortened(word_of(column))
    prefix = f"{column.source}="
    if column.kind == "categorical" and column.name.startswith(prefix):
        value = column.name.removeprefix(prefix)
        return f"{_shortened(column.source.replace('_', ' '))}={_shortened(value)}"
    return _shortened(column.name.replace("_", " "))


def _shortened(text: str) -> str:
    """Cut out the middle of a long text, since similar names tend to differ at their ends."""
    if len(text) <= MAX_PART_LENGTH:
        return text
    end_length = MAX_PART_LENGTH // 3
    return f"{text[: MAX_PART_LENGTH - end_length - 1].rstrip()}…{text[-end_length:].lstrip()}"


def _count_terms_that_fit(terms: list[str]) -> int:
    count = min(TERMS_IN_NAME, len(terms))
    while count > 1 and len(", ".join(terms[:count])) > MAX_NAME_LENGTH:
        count -= 1
    return count


def _name_without_attributes(cluster: Evidence) -> str:
    if cluster.typical_member is not None:
        member = cluster.typical_member
        if len(member) > MAX_PART_LENGTH:
            member = f"{member[: MAX_PART_LENGTH - 1].rstrip()}…"
        return member if cluster.size == 1 else f"{member} and {cluster.size - 1:,} more"
    if cluster.size == 1:
        return "single node"
    if cluster.inside is None:
        return f"{cluster.size:,} nodes without edges"
    shape = "tight-knit" if cluster.inside > TIGHT_KNIT_SHARE else "loose"
    return f"{shape} group of {cluster.size:,}"
