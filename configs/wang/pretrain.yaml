# Wang et al.'s pretraining: their encoder and their four masking heads, of equal weight.
#   maskestra fit --config wang/pretrain --config english/pretrain --out runs/english
model:
  encoder: RoleAware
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
