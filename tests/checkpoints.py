"""Tiny Hugging Face checkpoints with random weights, so that no test needs the network."""

import json

import sentencepiece
import torch
import transformers
from planted import hearings
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

SPECIAL = {"pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>"}
BERT = {
    "hidden_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "intermediate_size": 32,
}
T5 = {
    "d_model": 32,
    "d_kv": 16,
    "d_ff": 32,
    "num_layers": 1,
    "num_heads": 2,
    "decoder_start_token_id": 0,
}
BART = {
    "d_model": 32,
    "encoder_layers": 1,
    "encoder_ffn_dim": 32,
    "encoder_attention_heads": 2,
    "decoder_layers": 1,
    "decoder_ffn_dim": 32,
    "decoder_attention_heads": 2,
    "max_position_embeddings": 64,
    "decoder_start_token_id": 1,
    "pad_token_id": 0,
}
SETTINGS = {
    "bert": BERT | {"max_position_embeddings": 64},
    "roberta": BERT | {"max_position_embeddings": 34, "pad_token_id": 0},
    "distilbert": {"dim": 32, "n_layers": 1, "n_heads": 2, "hidden_dim": 32},
    "albert": BERT | {"embedding_size": 16},
    "big_bird": BERT,
    "deberta": BERT | {"relative_attention": True, "pos_att_type": ["c2p", "p2c"]},
    "deberta-v2": BERT | {"relative_attention": True, "pos_att_type": ["c2p", "p2c"]},
    "xlnet": {"d_model": 32, "n_layer": 1, "n_head": 2, "d_head": 16, "d_inner": 32},
    "t5": T5,
    "mt5": T5,
    "bart": BART,
    "pegasus": BART | {"scale_embedding": True},
}


def make_checkpoint(kind, folder, **settings):
    """Save a model and its tokenizer. The settings are laid over those in `SETTINGS`."""
    texts = [text for d in hearings() for text in (d.summary, *(u.text for u in d.utterances))]
    if kind == "deberta-v2":  # the architecture of DeBERTa-v3
        names = {"pad_piece": "[PAD]", "bos_piece": "[CLS]", "eos_piece": "[SEP]"}
        names |= {"unk_piece": "[UNK]", "user_defined_symbols": ["[MASK]"]}
        save_sentencepiece(texts, folder / "spm.model", bos_id=1, eos_id=2, unk_id=3, **names)
    elif kind == "mt5":  # its sentinel is an ordinary piece
        sentinel = {"user_defined_symbols": ["▁<extra_id_0>"]}
        save_sentencepiece(
            texts, folder / "spiece.model", bos_id=-1, eos_id=1, unk_id=2, **sentinel
        )
        (folder / "tokenizer_config.json").write_text(json.dumps({"extra_ids": 0}))
    else:
        save_tokenizer(texts, folder, has_mask=kind != "t5")

    torch.manual_seed(0)
    settings = {"vocab_size": 600} | SETTINGS.get(kind, {}) | settings
    config = transformers.AutoConfig.for_model(kind, **settings)
    if config.is_encoder_decoder:
        model = transformers.AutoModelForSeq2SeqLM.from_config(config)
    else:
        model = transformers.AutoModel.from_config(config)
    if kind == "t5":  # as in flan-t5, the output layer has weights of its own
        model.lm_head.weight = torch.nn.Parameter(torch.randn_like(model.lm_head.weight))
    model.save_pretrained(folder)
    return str(folder)


def save_tokenizer(texts, folder, has_mask):
    """Save a tokenizer.json, as most checkpoints have."""
    backend = Tokenizer(models.BPE(unk_token="<unk>"))
    backend.pre_tokenizer = pre_tokenizers.Metaspace()
    backend.decoder = decoders.Metaspace()
    special = [*SPECIAL.values(), "<s>", "<extra_id_0>"]
    trainer = trainers.BpeTrainer(vocab_size=600, special_tokens=special, show_progress=False)
    backend.train_from_iterator(texts, trainer)
    names = SPECIAL | ({"cls_token": "<s>", "mask_token": "<extra_id_0>"} if has_mask else {})
    transformers.PreTrainedTokenizerFast(tokenizer_object=backend, **names).save_pretrained(folder)


def save_sentencepiece(texts, path, **settings):
    """Save a SentencePiece model, which is all the tokenizer that some checkpoints have."""
    with path.open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(texts),
            model_writer=file,
            vocab_size=400,
            hard_vocab_limit=False,
            pad_id=0,
            num_threads=1,
            minloglevel=2,
            **settings,
        )
