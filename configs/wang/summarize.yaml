# Wang et al.'s summarising, with one rate for all layers.
#   maskestra fit --config wang/summarize --data.train=dialsum:train --out runs/summaries
model:
  encoder: RoleAware
  heads:
    summary: SummaryHead
  learning_rate: 1.0e-3
data:
  batch_tokens: 4096
trainer:
  max_epochs: 30
monitor: val/summary/rouge1
patience: 4
