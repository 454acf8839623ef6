# Wang et al.'s Table 6: writing scotus's legal questions, after pretraining without each head.
#   maskestra study --config ablate-summary --out runs/study-ablate-summary
seeds: [0, 1]
flags: --data.train=scotus:train --data.val=scotus:val --data.test=scotus:test
pretrain: --config=pretrain
# ROUGE on these texts is too noisy to stop by.
fit: --config=summarize --monitor=val/loss --patience=2 --trainer.max_epochs=60
small:
  flags: >-
    --model.encoder.embedding=96 --model.encoder.hidden=96 --model.encoder.vocabulary=4000
    --data.window=4 --data.most_windows=1 --data.utterance_tokens=48
  pretrain: >-
    --model.learning_rate=4e-3 --data.batch_tokens=4096 --trainer.max_steps=400
    --trainer.limit_val_batches=1 --trainer.limit_test_batches=4
  fit: >-
    --model.learning_rate=3e-3 --data.fraction=0.2 --trainer.limit_val_batches=4
    --trainer.limit_test_batches=1 --model.heads.summary.most_tokens=40 --model.heads.summary.beams=2

tables:
  summaries:
    title: "Table 6: legal questions"
    steps: [pretrain, fit]
    metrics:
      [test/summary/rouge1, test/summary/rouge2, test/summary/rouge3, test/summary/rougeL, test/summary/bleu4, val/loss]
    curve: val/loss
    rows:
      from scratch: {steps: [fit]}
      all heads: {}
      without word: {pretrain: "--model.without=[word]"}
      without role: {pretrain: "--model.without=[role]"}
      without sentence: {pretrain: "--model.without=[sentence]"}
      without reference: {pretrain: "--model.without=[reference]"}
    groups:
      DAHS2S: &dahs2s {flags: --model.encoder=DAHS2S}
      RoleAware: &role_aware
        flags: --model.encoder=RoleAware
        small: {flags: --model.encoder.role_embedding=32 --model.encoder.feedforward=256}

  masking:
    title: "Table 2: the masking heads"
    steps: [pretrain]
    metrics:
      [test/word/accuracy, test/role/accuracy, test/sentence/bleu4, test/reference/accuracy, test/reference/f1]
    groups:
      DAHS2S: *dahs2s
      RoleAware:
        <<: *role_aware
        published: {"": [77.88, 84.54, 37.30, 96.34, null]} # its court debates
