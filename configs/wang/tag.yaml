# Wang et al.'s tagging, with one rate for all layers.
#   maskestra fit --config wang/tag --data.train=dialsum:train --model.heads.tag.field=act --out runs/acts
model:
  encoder: RoleAware
  heads:
    tag:
      class_path: TagHead
      init_args:
        field: label
        own_state: false # the paper classifies the state in context alone
  # The paper trains with plain Adam at one fixed rate.
  learning_rate: 5.0e-4
  weight_decay: 0
  warmup_steps: 0
data:
  batch_tokens: 4096
trainer:
  max_epochs: 30
monitor: val/tag/micro_f1
patience: 4
