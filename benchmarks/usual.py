"""Our networks as one would usually write them, from torch's own layers.

`Usual` is `RoleAware` with its masking heads. It has every advantage that a competent user would
think of: logits only where a word is hidden, no utterance that is all padding, each cited reference
once, and batches that are padded ahead of time.
"""

from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from torch.nn.functional import scaled_dot_product_attention as attention
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from maskestra.data.batch import Batch, Inputs
from maskestra.encoders import Encoder
from maskestra.kernels import onednn, recurrence
from maskestra.kernels.copies import sent
from maskestra.layers.dropout import Dropout
from maskestra.layers.embedding import SCALE
from maskestra.layers.losses import choice_losses
from maskestra.layers.rnn import RNN
from maskestra.model.network import Network


@dataclass
class Padded:
    tokens: Tensor  # (utterances, longest)
    token_mask: Tensor
    roles: Tensor  # (utterances,)
    turns: Tensor
    slots: Tensor
    slot_mask: Tensor  # (windows, longest)
    own_slot: Tensor
    utterance_mask: Tensor  # (dialogues, longest)
    word_utterance: Tensor
    word_place: Tensor
    words: Tensor
    role_at: Tensor
    true_roles: Tensor
    sentence_at: Tensor
    sentence_dialogue: Tensor
    previous: Tensor  # (sentences, longest + 1)
    following: Tensor
    lengths: dict[str, Tensor]  # these stay on the host
    cited: Tensor | None = None  # (references, longest)
    cited_mask: Tensor | None = None
    keys: Tensor | None = None  # (dialogues, longest), into the cited tokens
    key_mask: Tensor | None = None
    reference_at: Tensor | None = None
    references: Tensor | None = None

    def to(self, device: str) -> "Padded":
        moved = {k: sent(x, device) for k, x in vars(self).items() if isinstance(x, Tensor)}
        return replace(self, **moved)

    @classmethod
    def of(cls, batch: Batch, start: int, end: int) -> "Padded":
        inputs = batch.inputs
        word, role, sentence = (batch.targets[name] for name in ("word", "role", "sentence"))
        utterance = inputs.utterances.owner[word.index]
        following = nn.functional.pad(sentence.value, (0, 1), value=-1)
        following[range(len(following)), sentence.filled] = end
        padded = cls(
            tokens=inputs.utterances.pad(inputs.tokens),
            token_mask=inputs.utterances.mask,
            roles=inputs.roles,
            turns=inputs.turns,
            slots=inputs.slots,
            slot_mask=inputs.windows.mask,
            own_slot=inputs.own_slot,
            utterance_mask=inputs.examples.mask,
            word_utterance=utterance,
            word_place=word.index - torch.from_numpy(inputs.utterances.offsets)[utterance],
            words=word.value[:, 0],
            role_at=role.index,
            true_roles=role.value,
            sentence_at=sentence.index,
            sentence_dialogue=torch.from_numpy(sentence.example),
            previous=nn.functional.pad(sentence.value.clamp(min=0), (1, 0), value=start),
            following=following,
            lengths={"words": inputs.utterances.mask.sum(1), "slots": inputs.windows.mask.sum(1)},
        )
        if cited := inputs.cited:
            padded.cited, padded.cited_mask = cited.texts.pad(cited.tokens), cited.texts.mask
            padded.keys, padded.key_mask = cited.by_example.pad(cited.rows), cited.by_example.mask
            padded.lengths["cited"] = cited.texts.mask.sum(1)
        if reference := batch.targets.get("reference"):
            padded.reference_at = reference.index
            cited = torch.from_numpy(reference.choices.probabilities)
            padded.references = cited.to(reference.index.device)
        return padded


def spread(rows: Tensor, mask: Tensor, value: float = 0.0) -> Tensor:
    padded = rows.new_full((*mask.shape, rows.shape[1]), value)
    padded[mask] = rows
    return padded


def attention_pooled(states: Tensor, mask: Tensor, query: Tensor) -> Tensor:
    weights = (states @ query).masked_fill(~mask, -torch.inf).softmax(1)
    return (weights[:, None] @ states)[:, 0]


class Usual(nn.Module):
    """Starts from a network's weights. Packed, it computes the same loss; padded, its backward
    direction reads the padding, which is wrong but common."""

    def __init__(self, network: Network, packed: bool) -> None:
        super().__init__()
        encoder, heads = network.encoder, network.heads
        decoder = heads["sentence"].decoder
        self.packed, self.drop = packed, nn.Dropout(encoder.dropout)
        self.words, self.roles, self.turns = map(
            plain, (encoder.words, encoder.roles, encoder.turns)
        )
        self.utterance_lstm = plain(encoder.utterance_lstm.cell)
        self.query = nn.Parameter(encoder.pooling.query.detach().clone())
        self.own_norm, self.context_norm = plain(encoder.own_norm), plain(encoder.context_norm)
        self.dialogue_lstm = plain(encoder.dialogue_lstm.cell)
        self.blocks = nn.ModuleList(transformer_layer(block, encoder) for block in encoder.blocks)
        self.word_output = self.output(heads["word"].output)
        self.role_output = plain(heads["role"].classifier)
        self.seed, self.decoder_lstm = plain(decoder.seed), plain(decoder.lstm.cell)
        self.decoder_query, self.decoder_output = plain(decoder.query), self.output(decoder.output)
        if network.recipe.reads_references:
            layer = encoder.knowledge
            self.cited_lstm, self.cited_norm = plain(layer.lstm.cell), plain(layer.norm)
            self.cited_query, self.known = plain(layer.query), plain(heads["sentence"].knowledge)
        if head := heads.get("reference"):
            self.dialogue_query = nn.Parameter(head.pooling.utterances.query.detach().clone())
            self.peak_norm, self.bag_norm = map(
                plain, (head.pooling.peak_norm, head.pooling.bag_norm)
            )
            self.reference_output = plain(
                nn.Sequential(head.pooling.mix, nn.GELU(), head.classifier)
            )

    def output(self, ours: nn.Module) -> nn.Module:
        logits = nn.Linear(self.words.embedding_dim, self.words.num_embeddings)
        logits.weight, logits.bias.data = self.words.weight, ours.bias.detach().clone()
        return nn.Sequential(plain(ours.transform), logits)

    def recur(self, lstm: nn.LSTM, inputs: Tensor, lengths: Tensor) -> Tensor:
        if not self.packed:
            return lstm(inputs)[0]
        packed = pack_padded_sequence(inputs, lengths, batch_first=True, enforce_sorted=False)
        return pad_packed_sequence(lstm(packed)[0], batch_first=True)[0]

    def forward(self, batch: Padded) -> Tensor:
        words = self.words(batch.tokens)
        roles = self.roles(batch.roles)[:, None].expand(-1, batch.tokens.shape[1], -1)
        embedded = self.drop(torch.cat([words, roles], 2) * SCALE)
        tokens = self.recur(self.utterance_lstm, embedded, batch.lengths["words"])
        own = self.own_norm(attention_pooled(tokens, batch.token_mask, self.query))

        utterances = (self.drop(own) + self.turns(batch.turns)).to(own.dtype)
        states = spread(utterances[batch.slots], batch.slot_mask)
        states = self.recur(self.dialogue_lstm, states, batch.lengths["slots"])
        for block in self.blocks:
            states = block(states, src_key_padding_mask=~batch.slot_mask)
        context = informed = memory = self.context_norm(states[batch.slot_mask][batch.own_slot])
        if batch.cited is not None:
            knowledge = self.knowledge(batch, context)
            informed, memory = torch.cat([context, knowledge], 1), context + self.known(knowledge)

        hidden = [tokens[batch.word_utterance, batch.word_place], informed[batch.word_utterance]]
        loss = cross_entropy(self.word_output(torch.cat(hidden, 1)), batch.words)
        loss += cross_entropy(self.role_output(informed[batch.role_at]), batch.true_roles)
        loss += self.sentence_loss(batch, memory)
        if batch.references is not None:
            loss += self.reference_loss(batch, words, tokens, context)
        return loss

    def knowledge(self, batch: Padded, context: Tensor) -> Tensor:
        read = self.recur(self.cited_lstm, self.words(batch.cited) * SCALE, batch.lengths["cited"])
        keys = self.cited_norm(read[batch.cited_mask])[batch.keys]
        queries = spread(self.cited_query(context), batch.utterance_mask)
        return attention(queries, keys, keys, batch.key_mask[:, None])[batch.utterance_mask]

    def sentence_loss(self, batch: Padded, utterances: Tensor) -> Tensor:
        seed = self.seed(utterances[batch.sentence_at])[:, None]
        previous = self.drop(self.words(batch.previous) * SCALE)
        written = self.decoder_lstm(
            torch.cat([previous, seed.expand(-1, previous.shape[1], -1)], 2)
        )[0]
        memory = spread(utterances, batch.utterance_mask)[batch.sentence_dialogue]
        seen = batch.utterance_mask[batch.sentence_dialogue, None]
        read = attention(self.decoder_query(written), memory, memory, seen)
        real = batch.following >= 0
        logits = self.decoder_output(self.drop(torch.cat([written, read], 2)[real]))
        return cross_entropy(logits, batch.following[real])

    def reference_loss(
        self, batch: Padded, words: Tensor, tokens: Tensor, context: Tensor
    ) -> Tensor:
        real, mask = batch.token_mask[:, :, None], batch.utterance_mask
        peaks = spread(tokens.masked_fill(~real, -torch.inf).max(1).values, mask, -torch.inf)
        bag = spread((words * real).sum(1), mask).sum(1) / spread(real.sum(1), mask).sum(1)
        pooled = [
            attention_pooled(spread(context, mask), mask, self.dialogue_query),
            self.peak_norm(peaks.max(1).values),
            self.bag_norm(bag * SCALE),
        ]
        logits = self.reference_output(torch.cat(pooled, 1)[batch.reference_at])
        return choice_losses(logits.float(), batch.references, several=True).mean()


def token_by_token(inputs: Inputs) -> Inputs:
    """Without our sharing of the words that recur in a batch."""
    return replace(
        inputs, forms=inputs.forms[inputs.form_of], form_of=torch.arange(len(inputs.tokens))
    )


def use_torch_layers(form: str) -> None:
    """Make every encoder in this process run on torch's own layers, "packed" or "padded".

    Only the recurrent layers are padded. The rest keeps our flat rows, which favours the peer.
    """

    def recur(self, inputs, sequences, rows=None):
        rows = torch.arange(len(inputs)) if rows is None else rows
        if form == "packed":
            return recurrence.run_packed(self.cell, inputs, sequences, rows)
        padded = sequences.pad(inputs.index_select(0, rows))
        return sequences.unpad(self.cell(padded.transpose(0, 1))[0].transpose(0, 1))

    read = Encoder.forward
    Encoder.forward = lambda self, inputs: read(self, token_by_token(inputs))
    RNN.forward = recur
    Dropout.forward = nn.Dropout.forward
    onednn.works = lambda dtype: False


def plain(ours: nn.Module) -> nn.Module:
    """torch's own version of a layer, with a copy of its weights."""
    if isinstance(ours, nn.Sequential):
        return nn.Sequential(*map(plain, ours))
    if isinstance(ours, nn.Linear):
        layer = nn.Linear(ours.in_features, ours.out_features, ours.bias is not None)
    elif isinstance(ours, nn.Embedding):
        layer = nn.Embedding(ours.num_embeddings, ours.embedding_dim, ours.padding_idx)
    elif isinstance(ours, nn.LSTM):
        layer = nn.LSTM(
            ours.input_size, ours.hidden_size, batch_first=True, bidirectional=ours.bidirectional
        )
    elif isinstance(ours, nn.LayerNorm):
        layer = nn.LayerNorm(ours.normalized_shape)
    else:
        return ours
    layer.load_state_dict(ours.state_dict())
    return layer


def transformer_layer(block: nn.Module, encoder: nn.Module) -> nn.Module:
    layer = nn.TransformerEncoderLayer(
        encoder.width,
        encoder.attention_heads,
        encoder.feedforward,
        0.0,
        batch_first=True,
        norm_first=True,
    )
    layer.dropout1.p = layer.dropout2.p = encoder.dropout  # only where ours has it
    layer.norm1, layer.self_attn.out_proj = plain(block.attention_norm), plain(block.mix)
    layer.norm2, layer.linear1, _, layer.linear2 = plain(block.feedforward)
    layer.self_attn.in_proj_weight.data = block.project.weight.detach().clone()
    layer.self_attn.in_proj_bias.data = block.project.bias.detach().clone()
    return layer
