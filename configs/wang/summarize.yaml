# Wang et al.'s summarising, with one rate for all layers.
#   maskestra fit --config wang/summarize --data.train=dialsum:train --out runs/summaries
model:
  encoder: RoleAware
  heads:
    summary: SummaryHead
  # The paper trains with plain Adam at one fixed rate.
  learning_rate: 5.0e-4
  weight_decay: 0
  warmup_steps: 0
data:
  batch_tokens: 4096
trainer:
  max_epochs: 30
monitor: val/summary/rouge1
patience: 4
