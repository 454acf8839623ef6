# Teach the default checkpoint dialogue: acts, relations, and which utterance comes next.
#   maskestra fit --config adapter --out runs/adapter
# Then cut the change in its weights down to a small file:
#   python -m maskestra.model.adapter runs/adapter/model dialogue.safetensors
model:
  encoder:
    class_path: Transformer
    init_args:
      checkpoint: intfloat/e5-small-v2
      learning_rate: 8.0e-5
      apart: true
      tune_words: false
  # The heads are small and read only mean states, so that the learning happens in the checkpoint.
  heads:
    meeting_act:
      class_path: TagHead
      init_args: {field: act, own_state: false, dropout: 0.1}
    service_act:
      class_path: TagHead
      init_args: {field: act, roles: [user, system], own_state: false, dropout: 0.1, weight: 0.3}
    link:
      class_path: LinkHead
      init_args: {distance: 2, features: false, layers: 0, hidden: 128, dropout: 0.1, weight: 0.5}
    next: {class_path: NextHead, init_args: {weight: 0.5}}
  learning_rate: 3.0e-3
data:
  train:
    - {path: "ami:train", weight: 0.3, heads: [meeting_act, next]}
    - {path: "sgd:train", weight: 0.06, heads: [service_act, next]}
    - {path: "molweni:train", weight: 0.07, heads: [link, next]}
    - {path: "msdc:train", weight: 0.25, heads: [link, next]}
  holdout: 0.003
  window: 15
  utterance_tokens: 40
  batch_tokens: 1024
trainer:
  max_epochs: 1
monitor: val/loss
