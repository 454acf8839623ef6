# Pretrain on unlabelled dialogues: hide words, roles, utterances and references; pick the next utterance.
#   maskestra fit --config pretrain --data.train=calls.jsonl --out runs/base
# A head whose field the data lacks switches itself off.
model:
  heads:
    word: {class_path: WordHead, init_args: {rate: 0.25}}
    next: NextHead
    # At full weight, these three cost a tagger with few labels about a point.
    role: {class_path: RoleHead, init_args: {weight: 0.2}}
    sentence: {class_path: SentenceHead, init_args: {weight: 0.2}}
    reference: {class_path: ReferenceHead, init_args: {weight: 0.2}}
  learning_rate: 2.0e-3
  warmup_steps: 100
data:
  batch_tokens: 4096
trainer:
  max_epochs: 20
monitor: val/loss
patience: 3
