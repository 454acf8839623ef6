# Tag each utterance with one label or several, from scratch or from a pretrained model.
#   maskestra fit --config tag --data.train=labelled.csv --model.init_from=runs/base/model --out runs/acts
# Labels are read from the field `label`. Name another with --model.heads.tag.field=act.
model:
  heads:
    tag:
      class_path: TagHead
      init_args:
        field: label
        dropout: 0.5
        viterbi: false
  learning_rate: 1.0e-3
data:
  batch_tokens: 4096
trainer:
  max_epochs: 30
monitor: val/tag/micro_f1
patience: 4
grace_steps: 150
