# Wang et al.'s Table 6: writing scotus's legal questions, after pretraining without each head.
#   maskestra study --config ablate-summary --out runs/study-ablate-summary
seeds: [0, 1]
flags: --data.train=scotus:train --data.val=scotus:val --data.test=scotus:test
pretrain: --config=wang/pretrain
# ROUGE on these texts is too noisy to stop by.
fit: --config=wang/summarize --monitor=val/loss --patience=2 --trainer.max_epochs=60
small: # narrow models, and higher rates than the paper's
  flags: >-
    --model.encoder.embedding=96 --model.encoder.hidden=96 --model.encoder.vocabulary=4000
    --data.window=4 --data.most_windows=1 --data.utterance_tokens=48
  pretrain: >-
    --model.learning_rate=4e-3 --model.warmup_steps=100 --model.weight_decay=0.01
    --data.batch_tokens=4096 --trainer.max_steps=400
    --trainer.limit_val_batches=1 --trainer.limit_test_batches=4
  fit: >-
    --model.learning_rate=3e-3 --model.warmup_steps=30 --model.weight_decay=0.01
    --data.fraction=0.2 --trainer.limit_val_batches=4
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
      DAHS2S:
        <<: &dahs2s {flags: --model.encoder=DAHS2S}
        published: # on its court debates
          all heads: [34.94, 12.98, 7.18, 29.51, 8.06, null]
          without word: [34.65, 11.98, 6.64, 28.75, 7.92, null]
          without role: [34.26, 12.13, 6.39, 28.54, 7.42, null]
          without sentence: [30.93, 9.64, 5.38, 25.74, 6.40, null]
          without reference: [35.54, 12.69, 6.82, 29.77, 7.92, null]
      RoleAware:
        <<: &role_aware
          flags: --model.encoder=RoleAware
          small: {flags: --model.encoder.role_embedding=32 --model.encoder.feedforward=256}
        published:
          all heads: [36.55, 13.54, 7.48, 30.84, 8.59, null]
          without word: [35.79, 13.13, 7.10, 29.96, 8.09, null]
          without role: [35.58, 12.59, 7.10, 30.06, 8.22, null]
          without sentence: [30.38, 8.59, 4.25, 24.85, 5.58, null]
          without reference: [36.49, 13.13, 7.21, 30.64, 8.31, null]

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
