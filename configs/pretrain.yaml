# Pretrain on unlabelled dialogues by hiding words, roles, utterances and references.
#   maskestra fit --config pretrain --data.train=calls.jsonl --out runs/base
# A head whose field the data lacks switches itself off.
model:
  heads:
    word: WordHead
    role: RoleHead
    sentence: SentenceHead
    reference: ReferenceHead
  learning_rate: 2.0e-3
  warmup_steps: 100
data:
  batch_tokens: 8192
trainer:
  max_epochs: 20
monitor: val/loss
patience: 3
