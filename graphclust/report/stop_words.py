"""The words that say nothing about a text's subject, in whichever languages the text is in."""

from collections.abc import Mapping
from functools import cache

# A language counts as present if its stop words make up this share of the words in use, and this
# many of them occur. Both are judgements. They keep a word such as the German "war" from being
# dropped from a text in another language.
MIN_SHARE_OF_WORDS = 0.02
MIN_DISTINCT_WORDS = 5
# Japanese writes its grammar in this script, and each of its characters is a feature by itself.
HIRAGANA = frozenset(map(chr, range(0x3041, 0x30A0)))


def find_stop_words(frequencies: Mapping[str, float]) -> set[str]:
    """Return the stop words of the languages that a vocabulary shows, given each word's frequency.

    English always counts, since texts in most languages quote it.

    Examples
    --------
    >>> german = dict.fromkeys(["der", "die", "und", "nicht", "war", "wasser"], 1)
    >>> "war" in find_stop_words(german), "war" in find_stop_words({"war": 1, "peace": 1})
    (True, False)
    """
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    stop_words = set(ENGLISH_STOP_WORDS | HIRAGANA)
    least_frequency = MIN_SHARE_OF_WORDS * sum(frequencies.values())

    def frequency_of_new_words(language: frozenset[str]) -> float:
        new_words = (language & frequencies.keys()) - stop_words
        if len(new_words) < MIN_DISTINCT_WORDS:
            return 0
        return sum(frequencies[word] for word in new_words)

    # Related languages share words, so each is judged by what those before it left unexplained.
    while True:
        likeliest = max(_other_languages(), key=frequency_of_new_words)
        if frequency_of_new_words(likeliest) <= least_frequency:
            return stop_words
        stop_words |= likeliest


@cache
def _other_languages() -> list[frozenset[str]]:
    """Return each language's list. That for English has subjects, such as "computer", in it."""
    import stopwordsiso

    codes = sorted(stopwordsiso.langs() - {"en"})
    return [frozenset(stopwordsiso.stopwords(code)) for code in codes]
