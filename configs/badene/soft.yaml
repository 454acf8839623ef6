# Badene et al.'s discriminator, trained on the label model's soft marginals.
#   maskestra fit --config badene/soft --data.train=weak.jsonl --out runs/soft
model:
  encoder: BiLSTM
  heads:
    link:
      class_path: LinkHead
      init_args:
        targets: soft
        balance: true
        features: false
        layers: 0
        relations: false
        decoding: pairs
  learning_rate: 1.0e-3
  weight_decay: 0.0
trainer:
  max_epochs: 20
monitor: val/link/f1
