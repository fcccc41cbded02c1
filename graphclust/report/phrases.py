"""Growing a word into the phrase that it usually stands in, as "neural" into "neural networks"."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Set

from graphclust.report.stop_words import HIRAGANA

# Chinese and Japanese have no spaces. As in the features, each of their characters is a token.
_UNSPACED = "\u3040-\u9fff"
# `\w` leaves out combining marks, which are the vowels of scripts such as Devanagari.
_MARKS = "".join(
    character
    for character in map(chr, range(0x300, 0x2000))
    if unicodedata.category(character)[0] == "M"
)
_UNSPACED_TOKEN = re.compile(f"[{_UNSPACED}]")
_WORD = re.compile(rf"[^\W{_UNSPACED}](?:[^\W{_UNSPACED}]|[{_MARKS}])*")
# A punctuation mark is a token too, so that no phrase runs across it. A hyphen is not.
_TOKEN = re.compile(rf"{_WORD.pattern}|[^\s-]")
_END_OF_TEXT = "."

# A neighbour joins a phrase if it stands beside this share of the phrase's occurrences, and beside
# this many. These and the longest phrase, in tokens, are judgements.
MIN_SHARE_TOGETHER = 0.4
MIN_TIMES_TOGETHER = 3
MAX_WORDS = 2
MAX_UNSPACED_CHARACTERS = 8
# A character of a stop list may also be a part of a word. It is then nearly always beside the rest.
MIN_SHARE_IN_WORD = 0.8


class Phrases:
    """The phrases in some texts, such as the titles of one cluster's members.

    Examples
    --------
    >>> titles = ["Gene expression", "On gene expression", "Gene expression in DNA"]
    >>> phrases = Phrases(titles, stop_words={"on", "in"})
    >>> phrases.around("expression"), phrases.around("dna"), phrases.around("yeast")
    (['gene', 'expression'], ['DNA'], ['yeast'])
    """

    def __init__(self, texts: Iterable[str], stop_words: Set[str]) -> None:
        joined = unicodedata.normalize("NFKC", _END_OF_TEXT.join(["", *texts, ""]))
        self._spellings: list[str] = _TOKEN.findall(joined)
        self._tokens = [spelling.lower() for spelling in self._spellings]
        self._counts = Counter(self._tokens)
        self._stop_words = stop_words

    def around(self, word: str) -> list[str]:
        """Return the tokens of the phrase that `word` usually stands in, which may be it alone."""
        word = self._whole_word(word)
        starts = [position for position, token in enumerate(self._tokens) if token == word]
        if not starts:
            return [word]
        length = 1
        while length < (MAX_UNSPACED_CHARACTERS if is_unspaced(word) else MAX_WORDS):
            before = self._usual_neighbour([start - 1 for start in starts], word)
            after = self._usual_neighbour([start + length for start in starts], word)
            if not before and not after:
                break
            starts = before if len(before) > len(after) else [end - length for end in after]
            length += 1
        return [self._spelled([start + offset for start in starts]) for offset in range(length)]

    def _whole_word(self, word: str) -> str:
        """Mend a feature's word, which ends at any combining mark, from the words of the texts."""
        if word in self._counts:
            return word
        for token, _ in self._counts.most_common():
            if not token.isalnum() and word in re.split(f"[{_MARKS}]", token):
                return token
        return word

    def _usual_neighbour(self, positions: list[int], word: str) -> list[int]:
        """Return those of `positions` that hold their commonest token, if that joins the phrase."""
        token, count = Counter(self._tokens[position] for position in positions).most_common(1)[0]
        if count < max(MIN_TIMES_TOGETHER, MIN_SHARE_TOGETHER * len(positions)):
            return []
        if is_unspaced(word):
            is_particle = count < MIN_SHARE_IN_WORD * len(positions) or token in HIRAGANA
            may_join = is_unspaced(token) and not (token in self._stop_words and is_particle)
        else:
            is_word = _WORD.fullmatch(token) is not None and len(token) > 1 and not token.isdigit()
            may_join = is_word and token != word and token not in self._stop_words
        if not may_join:
            return []
        return [position for position in positions if self._tokens[position] == token]

    def _spelled(self, positions: list[int]) -> str:
        """Return the token at `positions` in lower case, unless it is an abbreviation."""
        spelling, _ = Counter(self._spellings[position] for position in positions).most_common(1)[0]
        return spelling if spelling.isupper() else spelling.lower()


def is_unspaced(token: str) -> bool:
    """Tell whether a token is a character of a script that has no spaces between its words."""
    return _UNSPACED_TOKEN.fullmatch(token) is not None
