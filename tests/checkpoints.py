"""Tiny Hugging Face checkpoints with random weights, so that no test needs the network."""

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
T5 = {"d_model": 32, "d_kv": 16, "d_ff": 32, "num_layers": 1, "num_heads": 2}
BART = {"d_model": 32, "encoder_layers": 1, "decoder_layers": 1, "max_position_embeddings": 64}
BART |= {
    f"{part}_{size}": n
    for part in ("encoder", "decoder")
    for size, n in [("ffn_dim", 32), ("attention_heads", 2)]
}
SETTINGS = {
    "bert": BERT | {"max_position_embeddings": 64},
    "roberta": BERT | {"max_position_embeddings": 34, "pad_token_id": 0},
    "distilbert": {"dim": 32, "n_layers": 1, "n_heads": 2, "hidden_dim": 32},
    "t5": T5 | {"decoder_start_token_id": 0},
    "bart": BART | {"decoder_start_token_id": 1, "pad_token_id": 0},
}


def make_checkpoint(kind, folder):
    backend = Tokenizer(models.BPE(unk_token="<unk>"))
    backend.pre_tokenizer, backend.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    texts = [text for d in hearings() for text in (d.summary, *(u.text for u in d.utterances))]
    special = [*SPECIAL.values(), "<s>", "<extra_id_0>"]
    backend.train_from_iterator(
        texts, trainers.BpeTrainer(vocab_size=600, special_tokens=special, show_progress=False)
    )
    named = (
        SPECIAL if kind == "t5" else SPECIAL | {"cls_token": "<s>", "mask_token": "<extra_id_0>"}
    )
    transformers.PreTrainedTokenizerFast(tokenizer_object=backend, **named).save_pretrained(folder)

    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, vocab_size=600, **SETTINGS[kind])
    writes = config.is_encoder_decoder
    model = (transformers.AutoModelForSeq2SeqLM if writes else transformers.AutoModel).from_config(
        config
    )
    if kind == "t5":  # as in flan-t5, the output layer has weights of its own
        model.lm_head.weight = torch.nn.Parameter(torch.randn_like(model.lm_head.weight))
    model.save_pretrained(folder)
    return str(folder)
