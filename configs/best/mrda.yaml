# The best that we have for mrda's dialogue acts.
#   maskestra fit --config best/mrda --out runs/mrda
model:
  encoder: Transformer
  heads:
    tag: {class_path: TagHead, init_args: {field: act, crf: true}}
  learning_rate: 1.0e-3
data:
  train: mrda:train
  val: mrda:val
  test: mrda:test
  batch_tokens: 2048
trainer:
  max_epochs: 2
monitor: val/tag/accuracy
