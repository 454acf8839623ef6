"""A subword tokenizer trained on the user's data."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import tokenizers
from tokenizers import Regex, decoders, models, normalizers, pre_tokenizers, trainers

from maskestra.scripts import UNSPACED

SPECIAL = ["[MASK]", "[START]", "[END]"]
_LETTER = rf"(?:(?![{UNSPACED}])[\p{{L}}\p{{M}}\p{{N}}])"
# A word is a run of letters with their marks, or any other character with its marks. So in a
# script without spaces each character is a word, and hiding one word does not hide a clause.
_WORD = rf" ?(?:{_LETTER}{{1,40}}(?:['’]{_LETTER}{{1,10}})?|\S\p{{M}}*)"


class Tokenizer:
    """A `tokenizers` file, and the names of its mask, start and end tokens."""

    def __init__(self, json: str, special: Sequence[str] = SPECIAL) -> None:
        self.json = json
        self.special = list(special)
        self._backend = tokenizers.Tokenizer.from_str(json)
        self._backend.encode_special_tokens = True  # "[MASK]" in a transcript is just text
        vocabulary: dict[str, int] = self._backend.get_vocab()
        self.mask, self.start, self.end = (vocabulary[name] for name in special)
        self.size = len(vocabulary)

    def __reduce__(self) -> tuple[type[Tokenizer], tuple[str, list[str]]]:
        return type(self), (self.json, self.special)

    @classmethod
    def train(cls, texts: Iterable[str], size: int, lowercase: bool) -> Tokenizer:
        """Learn a byte-level BPE vocabulary from the texts, so that no text is unknown.

        Little text gives fewer than `size` tokens, since a token must occur twice.
        """
        backend = tokenizers.Tokenizer(models.BPE())
        backend.normalizer = _normalizer(lowercase)
        backend.pre_tokenizer = pre_tokenizers.Sequence(
            [
                pre_tokenizers.Split(Regex(_WORD), "isolated"),
                pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
            ]
        )
        backend.decoder = decoders.ByteLevel()
        trainer = trainers.BpeTrainer(
            vocab_size=size,
            min_frequency=2,
            special_tokens=SPECIAL,
            initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
            show_progress=False,
        )
        backend.train_from_iterator(texts, trainer)
        return cls(backend.to_str())

    def tokens(self) -> list[str]:
        """The vocabulary, in the order of its ids."""
        return [self._backend.id_to_token(id) or "" for id in range(self.size)]

    def encode(self, texts: Sequence[str]) -> list[tokenizers.Encoding]:
        """Each text's tokens, with no start or end token added."""
        return self._backend.encode_batch(texts, add_special_tokens=False)

    def decode(self, sequences: Sequence[Sequence[int]]) -> list[str]:
        """The text that each sequence of token ids spells."""
        return [text.strip() for text in self._backend.decode_batch(sequences)]


def _normalizer(lowercase: bool) -> normalizers.Sequence:
    """Even out Unicode forms, spacing and apostrophes, and put a space before the first word."""
    steps: list[normalizers.Normalizer] = [normalizers.NFC()]
    if lowercase:
        steps.append(normalizers.Lowercase())
    steps += [
        normalizers.Replace(Regex(r"\s+"), " "),
        normalizers.Replace("’", "'"),
        normalizers.Strip(),
        normalizers.Prepend(" "),
    ]
    return normalizers.Sequence(steps)
