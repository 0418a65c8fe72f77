"""The words that BLEU and the edit metrics count."""

from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a

_tokenize = Tokenizer13a()


def words(text: str) -> list[str]:
    """BLEU's tokens. No rule reaches across a space, and word by word they are cached."""
    return " ".join(map(_tokenize, text.split())).split()
