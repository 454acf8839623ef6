# Write each dialogue's summary, from scratch or from a pretrained model.
#   maskestra fit --config summarize --data.train=calls.jsonl --model.init_from=runs/base/model --out runs/summaries
# With a few hundred examples, start from a checkpoint that can already write:
#   --model.encoder=Transformer --model.encoder.checkpoint=google/flan-t5-small
model:
  encoder: DAHS2S # it can copy
  heads:
    summary: {class_path: SummaryHead, init_args: {shortcut: true}}
  learning_rate: 1.0e-3
data:
  batch_tokens: 4096
trainer:
  max_epochs: 30
monitor: val/summary/rouge1
patience: 4
