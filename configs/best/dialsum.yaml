# The best that we have for dialsum: one model of its acts and its summaries.
#   maskestra fit --config best/dialsum --out runs/dialsum
model:
  encoder:
    class_path: Transformer
    init_args: {checkpoint: sentence-transformers/all-mpnet-base-v2, learning_rate: 5.0e-5}
  heads:
    tag: {class_path: TagHead, init_args: {field: act}}
    summary: {class_path: SummaryHead, init_args: {shortcut: true, most_tokens: 24}}
  learning_rate: 1.0e-3
data:
  train: dialsum:train
  val: dialsum:val
  test: dialsum:test
  batch_tokens: 2048
trainer:
  max_epochs: 2
monitor: val/loss
