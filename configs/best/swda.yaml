# A tuned checkpoint for swda's dialogue acts, which is our best on its validation split.
#   maskestra fit --config best/swda --out runs/swda
model:
  encoder: Transformer
  heads:
    tag: {class_path: TagHead, init_args: {field: act, crf: true, viterbi: false}}
  learning_rate: 1.0e-3
data:
  train: swda:train
  val: swda:val
  test: swda:test
  batch_tokens: 2048
trainer:
  max_epochs: 2
monitor: val/tag/accuracy
