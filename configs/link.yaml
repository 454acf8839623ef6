# Attach each utterance to the earlier ones that it responds to, and name the relation.
#   maskestra fit --config link --data.train=annotated.jsonl --out runs/links
# To learn from the output of maskestra attach instead, add --model.heads.link.targets=soft.
# With --model.init_from, that model's encoder is used and no checkpoint is downloaded.
model:
  encoder: Transformer
  heads:
    link: LinkHead
    word: # hiding words slows overfitting
      class_path: WordHead
      init_args:
        weight: 0.3
  learning_rate: 1.0e-3
data:
  batch_tokens: 4096
trainer:
  max_epochs: 20
monitor: val/link/f1
patience: 3
