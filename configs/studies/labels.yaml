# Does pretraining help, and how much must be labelled? On ami's acts, or on your own files.
#   maskestra study --config labels --data.train=labelled.csv --pretrain.data.train=calls.csv --out runs/labels
# Without --data.test, a fifth of the dialogues is held out from both steps.
# Without --data.val, validation comes out of each fraction, so a row uses no other labels.
flags: --data.test_holdout=0.2
pretrain: --config=pretrain
fit: --config=tag --model.encoder=HBLSTMCRF --patience=3 --trainer.max_epochs=100
corpus:
  flags: --data.train=ami:train --data.test=ami:test
  fit: --model.heads.tag.field=act
small:
  flags: --model.encoder.embedding=96 --model.encoder.hidden=96 --model.encoder.vocabulary=4000
  pretrain: --model.learning_rate=4e-3
  fit: --data.batch_tokens=2048

tables:
  labels:
    title: Tagging against the number of labelled dialogues
    metrics: [test/tag/micro_f1, test/tag/macro_f1]
    by_labels: true
    rows:
      from scratch: {}
      pretrained: {steps: [pretrain, fit]}
    groups:
      1/16: {fit: --data.fraction=0.0625}
      1/8: {fit: --data.fraction=0.125}
      1/4: {fit: --data.fraction=0.25}
      all: {}
