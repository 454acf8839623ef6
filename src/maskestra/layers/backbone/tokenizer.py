"""Read a checkpoint's tokenizer, and find its mask, start and end tokens."""

from contextlib import suppress
from typing import Any

from maskestra.data.tokenizer import Tokenizer
from maskestra.layers.backbone.config import first_line, locate, make_config, opening

# T5 and mT5 have no mask token. They were pretrained with these in place of hidden words.
_SENTINELS = ("<extra_id_0>", "▁<extra_id_0>")
# Where the files are missing, transformers makes up a tokenizer with fewer ordinary tokens.
_FEWEST_TOKENS = 10
_ADVICE = "Save the model's own tokenizer in its folder, with tokenizer.save_pretrained."


def read_tokenizer(checkpoint: str, settings: dict[str, Any]) -> Tokenizer:
    """The checkpoint's tokenizer. One that does not fit its model is refused."""
    with opening(checkpoint) as transformers:
        config = make_config(transformers, settings)
        found = _load(transformers, locate(checkpoint), config)
        if not hasattr(found, "backend_tokenizer"):
            raise ValueError(f"its {type(found).__name__} has no form as a tokenizer.json.")
        embeddings = config.get_text_config().vocab_size
        _check_vocabulary(found, embeddings)

        mask = _mask_token(found, embeddings)
        if config.is_encoder_decoder:
            start = found.convert_ids_to_tokens(_decoder_start(transformers, checkpoint, config))
            end = found.eos_token
        else:
            start = found.cls_token or found.bos_token
            end = found.sep_token or found.eos_token
        if not (mask and start and end):
            raise ValueError(
                "it is no text encoder, since its tokenizer lacks a mask or separator."
            )
        backend = found.backend_tokenizer
        backend.no_padding()
        backend.no_truncation()
        return Tokenizer(backend.to_str(), (mask, start, end))


def _load(transformers: Any, location: str, config: Any) -> Any:
    try:
        return transformers.AutoTokenizer.from_pretrained(
            location, config=config, trust_remote_code=False
        )
    except ImportError:  # its message names the package to install
        raise
    except Exception as error:  # few of these messages mention a file
        raise ValueError(
            f"its tokenizer files are missing or damaged ({first_line(error)}). {_ADVICE}"
        ) from None


def _check_vocabulary(found: Any, embeddings: int) -> None:
    special = {n for n, token in found.added_tokens_decoder.items() if token.special}
    ordinary = set(found.get_vocab().values()) - special
    if len(ordinary) < _FEWEST_TOKENS:
        raise ValueError(
            f"its tokenizer files are missing, so every word would be unknown. {_ADVICE}"
        )
    if max(ordinary) >= embeddings:
        raise ValueError(
            f"its tokenizer has {max(ordinary) + 1:,} tokens, but its model has embeddings for "
            f"{embeddings:,}. {_ADVICE}"
        )


def _mask_token(found: Any, embeddings: int) -> str | None:
    vocabulary = found.get_vocab()
    for token in (found.mask_token, *_SENTINELS):
        if token in vocabulary:
            # A fine-tuned checkpoint, such as bart-large-cnn, may have dropped the mask's row.
            return token if vocabulary[token] < embeddings else found.unk_token
    return None


def _decoder_start(transformers: Any, checkpoint: str, config: Any) -> int:
    """The id of the token that the decoder starts from. Either of two files may name it."""
    start = getattr(config, "decoder_start_token_id", None)
    if start is None:
        with suppress(OSError):  # the file is optional
            generation = transformers.GenerationConfig.from_pretrained(locate(checkpoint))
            start = generation.decoder_start_token_id
    if start is None:
        raise ValueError(
            "it does not say which token its decoder starts from. Set decoder_start_token_id in "
            "its config.json. For T5 that is the id of the padding token."
        )
    return start
