# Tag each utterance with one label or several. A few hundred labels are enough to start.
#   maskestra fit --config tag --data.train=labelled.csv --out runs/acts
# Labels are read from the field `label`. Name another with --model.heads.tag.field=act.
model:
  encoder: Frozen
  heads:
    tag:
      class_path: TagHead
      init_args:
        field: label
        dropout: 0.5
        viterbi: false
  learning_rate: 1.0e-3
# Up to this many labels, the head is solved in one step and cross-validated.
solve_up_to: 4000
# With more, or with another encoder, it is trained by gradient as follows.
data:
  batch_tokens: 4096
trainer:
  max_epochs: 30
monitor: val/tag/micro_f1
patience: 4
grace_steps: 150
