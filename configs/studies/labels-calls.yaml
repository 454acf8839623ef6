# The question of the labels study, on phone calls and on service dialogues.
#   maskestra study --config labels-calls --out runs/study-labels-calls
seeds: [0]
pretrain: --config=pretrain
fit: --config=tag --model.encoder=HBLSTMCRF --model.heads.tag.field=act --patience=2 --trainer.max_epochs=100
small:
  flags: --model.encoder.embedding=96 --model.encoder.hidden=96 --model.encoder.vocabulary=4000
  pretrain: --model.learning_rate=4e-3 --trainer.max_epochs=8 --trainer.limit_val_batches=4
  fit: --data.batch_tokens=2048 --trainer.limit_val_batches=20 --trainer.limit_test_batches=1

tables:
  swda: &table
    title: swda
    flags: --data.train=swda:train --data.val=swda:val --data.test=swda:test
    metrics: [test/tag/micro_f1, test/tag/macro_f1]
    by_labels: true
    rows:
      from scratch: {}
      pretrained: {steps: [pretrain, fit]}
    groups:
      1/256: {fit: --data.fraction=0.00390625}
      1/64: {fit: --data.fraction=0.015625}
      1/16: {fit: --data.fraction=0.0625}
      1/4: {fit: --data.fraction=0.25}
      all: {rows: {from scratch: {}}}
  sgd:
    <<: *table
    title: sgd
    flags: --data.train=sgd:train --data.val=sgd:val --data.test=sgd:test
