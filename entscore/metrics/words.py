"""The words that BLEU and the edit metrics count."""

from functools import lru_cache
from itertools import chain

from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a

_tokenize = Tokenizer13a()


@lru_cache(1 << 16)
def words(text: str) -> tuple[str, ...]:
    """BLEU's tokens. No rule reaches across a space, so each word is split once."""
    return tuple(chain.from_iterable(map(_split, text.split())))


@lru_cache(1 << 16)
def _split(word: str) -> list[str]:
    """Nearly all words are bare or end in one mark, and need none of the tokeniser's rules."""
    if word.isalnum():
        return [word]
    if word[-1] in ".,!?" and word[:-1].isalnum():
        return [word[:-1], word[-1]]
    return _tokenize(word).split()
