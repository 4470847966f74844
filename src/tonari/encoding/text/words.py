"""What counts as a word, in any script."""

import itertools
import re
from collections.abc import Collection

from tonari.data.typography import plain_text

MAX_WORD_CHARACTERS = 100_000  # of a text; the rest is not read

# Thai, Lao, Burmese, Khmer, kana and Han have no spaces, so each character stands for a word.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u3400-\u9fff\uf900-\ufaff"
_INDIC = "\u0900-\u0963\u0966-\u0dff"  # to `re`, their vowel signs are no letters
WORD = re.compile(rf"[{_UNSPACED}]|(?:[^\W_{_UNSPACED}]|[{_INDIC}])+")
_UNSPACED_CHARACTER = re.compile(f"[{_UNSPACED}]")
CHARACTERS_PER_UNSPACED_WORD = 2
SAMPLE_TEXTS, SAMPLE_CHARACTERS, MIN_LETTERS = 500, 200, 5


def folded(text: str) -> str:
    """The text with no difference of letter case, width, accents or kinds of punctuation."""
    return plain_text(text[:MAX_WORD_CHARACTERS]).casefold()


def word_count(text: str) -> float:
    """About how many words a reader would count."""
    spaced, unspaced = _UNSPACED_CHARACTER.subn(" ", text)
    return len(spaced.split()) + unspaced / CHARACTERS_PER_UNSPACED_WORD


def are_words(texts: Collection[str]) -> bool:
    """Whether texts are mostly letters, and long enough for their spelling to say something."""
    sample = list(itertools.islice(texts, 0, None, 1 + len(texts) // SAMPLE_TEXTS))
    joined = _UNSPACED_CHARACTER.sub("aa", "".join(text[:SAMPLE_CHARACTERS] for text in sample))
    letters, digits = (sum(map(test, joined)) for test in (str.isalpha, str.isdigit))
    return letters >= MIN_LETTERS * len(sample) and letters > 2 * digits


def shared_words(text: str, other: str) -> list[str]:
    """The folded words of `text` that `other` has too, in order."""
    others = set(WORD.findall(folded(other)))
    return [word for word in dict.fromkeys(WORD.findall(folded(text))) if word in others]


def marked(text: str, words: Collection[str]) -> list[str]:
    """Cut a text into stretches, of which every second one is made of these folded `words`."""
    cuts, wanted = [0], set(words)
    for word in WORD.finditer(text) if wanted else ():
        if folded(word[0]) in wanted:
            joins_last = len(cuts) > 1 and text[cuts[-1] : word.start()] in ("", " ", "'")
            cuts[len(cuts) - joins_last :] = [word.end()] if joins_last else word.span()
    return [text[start:stop] for start, stop in zip(cuts, [*cuts[1:], len(text)], strict=True)]
