# Wang et al.'s tagging, with one rate for all layers.
#   maskestra fit --config wang/tag --data.train=dialsum:train --model.heads.tag.field=act --out runs/acts
model:
  encoder: RoleAware
  heads:
    tag:
      class_path: TagHead
      init_args:
        field: label
  learning_rate: 1.0e-3
data:
  batch_tokens: 4096
trainer:
  max_epochs: 30
monitor: val/tag/micro_f1
patience: 4
