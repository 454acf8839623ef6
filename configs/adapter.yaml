# Teach the default checkpoint dialogue: acts, relations, hidden words and roles, and what comes next.
#   maskestra fit --config adapter --out runs/adapter
# Then cut the change in its weights down to a small file:
#   python -m maskestra.model.adapter runs/adapter/model dialogue.safetensors
model:
  encoder:
    class_path: Transformer
    init_args:
      checkpoint: intfloat/e5-small-v2
      learning_rate: 1.5e-4
      apart: true
      tune_words: false
  heads:
    meeting_act: {class_path: TagHead, init_args: {field: act, dropout: 0.1}}
    service_act:
      class_path: TagHead
      init_args: {field: act, roles: [user, system], dropout: 0.1, weight: 0.3}
    link: {class_path: LinkHead, init_args: {distance: 2, weight: 0.5}}
    word: {class_path: WordHead, init_args: {rate: 0.1, weight: 0.3, use_references: false}}
    role: {class_path: RoleHead, init_args: {weight: 0.1, use_references: false}}
    next: {class_path: NextHead, init_args: {weight: 0.3}}
  learning_rate: 1.0e-3
data:
  train:
    - {path: "ami:train", heads: [meeting_act, word, role, next]}
    - {path: "sgd:train", weight: 0.15, heads: [service_act, word, next]}
    - {path: "molweni:train", weight: 0.25, heads: [link, word, next]}
    - {path: "msdc:train", weight: 0.3, heads: [link, word, next]}
  holdout: 0.005
  window: 16
  utterance_tokens: 48
  batch_tokens: 1536
trainer:
  max_epochs: 1
monitor: val/loss
