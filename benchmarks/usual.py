"""`RoleAware` and its masking heads as one would usually write them, from torch's own layers.

It is given every advantage that a competent user would think of: logits only where a word is
hidden, no utterance that is all padding, and batches that are padded ahead of time.
"""

from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from maskestra.data.batch import Batch
from maskestra.data.ragged import sent
from maskestra.layers.embedding import SCALE
from maskestra.model.network import Network


@dataclass
class Padded:
    tokens: Tensor  # (utterances, longest)
    token_mask: Tensor
    roles: Tensor  # (utterances,)
    turns: Tensor
    utterance_mask: Tensor  # (dialogues, longest)
    word_at: tuple[Tensor, Tensor]
    words: Tensor
    role_at: Tensor
    true_roles: Tensor
    sentence_at: Tensor
    sentence_dialogue: Tensor
    previous: Tensor  # (sentences, longest + 1)
    following: Tensor
    lengths: tuple[Tensor, Tensor]  # of the utterances and the dialogues; these stay on the host

    def to(self, device: str) -> "Padded":
        moved = {k: sent(x, device) for k, x in vars(self).items() if isinstance(x, Tensor)}
        return replace(self, **moved, word_at=tuple(sent(x, device) for x in self.word_at))

    @classmethod
    def of(cls, batch: Batch, start: int, end: int) -> "Padded":
        inputs = batch.inputs
        word, role, sentence = (batch.targets[name] for name in ("word", "role", "sentence"))
        utterance = inputs.utterances.owner[word.index]
        place = word.index - torch.from_numpy(inputs.utterances.offsets)[utterance]
        following = nn.functional.pad(sentence.value, (0, 1), value=-1)
        following[range(len(following)), sentence.filled] = end
        return cls(
            tokens=inputs.utterances.pad(inputs.tokens),
            token_mask=inputs.utterances.mask,
            roles=inputs.roles,
            turns=inputs.turns,
            utterance_mask=inputs.examples.mask,
            word_at=(utterance, place),
            words=word.value[:, 0],
            role_at=role.index,
            true_roles=role.value,
            sentence_at=sentence.index,
            sentence_dialogue=torch.from_numpy(sentence.example),
            previous=nn.functional.pad(sentence.value.clamp(min=0), (1, 0), value=start),
            following=following,
            lengths=(inputs.utterances.mask.sum(1), inputs.examples.mask.sum(1)),
        )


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
        roles = self.roles(batch.roles)[:, None].expand(-1, batch.tokens.shape[1], -1)
        embedded = self.drop(torch.cat([self.words(batch.tokens), roles], 2) * SCALE)
        tokens = self.recur(self.utterance_lstm, embedded, batch.lengths[0])
        weights = (tokens @ self.query).masked_fill(~batch.token_mask, -torch.inf).softmax(1)
        own = self.own_norm((weights[:, None] @ tokens)[:, 0])

        mask = batch.utterance_mask
        states = own.new_zeros(*mask.shape, own.shape[1])
        states[mask] = (self.drop(own) + self.turns(batch.turns)).to(own.dtype)
        states = self.recur(self.dialogue_lstm, states, batch.lengths[1])
        for block in self.blocks:
            states = block(states, src_key_padding_mask=~mask)
        states = self.context_norm(states)
        context = states[mask]

        hidden = torch.cat([tokens[batch.word_at], context[batch.word_at[0]]], 1)
        loss = cross_entropy(self.word_output(hidden), batch.words)
        loss += cross_entropy(self.role_output(context[batch.role_at]), batch.true_roles)

        seed = self.seed(context[batch.sentence_at])[:, None].expand(
            -1, batch.previous.shape[1], -1
        )
        written = self.decoder_lstm(
            torch.cat([self.drop(self.words(batch.previous) * SCALE), seed], 2)
        )[0]
        memory, seen = states[batch.sentence_dialogue], mask[batch.sentence_dialogue, None]
        read = nn.functional.scaled_dot_product_attention(
            self.decoder_query(written), memory, memory, seen
        )
        real = batch.following >= 0
        logits = self.decoder_output(self.drop(torch.cat([written, read], 2)[real]))
        return loss + cross_entropy(logits, batch.following[real])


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
