# Badene et al.'s discriminator, trained on the label model's binarised marginals.
#   maskestra fit --config badene/weak --data.train=weak.jsonl --out runs/weak
model:
  encoder: BiLSTM
  heads:
    link:
      class_path: LinkHead
      init_args:
        targets: weak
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
