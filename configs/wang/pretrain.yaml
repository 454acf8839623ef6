# Wang et al.'s pretraining: their encoder and their four masking heads, of equal weight.
#   maskestra fit --config wang/pretrain --config english/pretrain --out runs/english
model:
  encoder: RoleAware
  heads:
    word: WordHead
    role: RoleHead
    sentence: SentenceHead
    reference: ReferenceHead
  # The paper trains with plain Adam at one fixed rate.
  learning_rate: 5.0e-4
  weight_decay: 0
  warmup_steps: 0
data:
  batch_tokens: 8192
trainer:
  max_epochs: 20
monitor: val/loss
patience: 3
