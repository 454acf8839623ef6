# Wang et al.'s Table 5: tagging with few labels, after pretraining without each head.
#   maskestra study --config ablate-tag --out runs/study-ablate-tag
seeds: [0, 1]
pretrain: --config=wang/pretrain
fit: >-
  --config=wang/tag --model.heads.tag.field=act --model.heads.tag.own_state=true
  --patience=3 --trainer.max_epochs=100
small: # narrow models, and higher rates than the paper's
  flags: --model.encoder.embedding=96 --model.encoder.hidden=96 --model.encoder.vocabulary=4000
  pretrain: >-
    --model.learning_rate=4e-3 --model.warmup_steps=100 --model.weight_decay=0.01
    --data.batch_tokens=4096 --trainer.max_steps=600
    --trainer.limit_val_batches=4
  fit: >-
    --model.learning_rate=3e-3 --model.warmup_steps=30 --model.weight_decay=0.01
    --trainer.limit_val_batches=10

tables:
  tagging:
    title: "Table 5: acts with few labels"
    steps: [pretrain, fit]
    metrics: [test/tag/micro_f1, test/tag/macro_f1]
    curve: val/tag/macro_f1
    rows:
      <<: &ablations
        from scratch: {steps: [fit]}
        all heads: {}
        without word: {pretrain: "--model.without=[word]"}
        without role: {pretrain: "--model.without=[role]"}
        without sentence: {pretrain: "--model.without=[sentence]"}
      without reference: {pretrain: "--model.without=[reference]"}
    groups:
      HBLSTMCRF, sgd:
        flags: --model.encoder=HBLSTMCRF --data.train=sgd:train --data.val=sgd:val --data.test=sgd:test
        fit: &few --data.fraction=0.005
      CRFASN, sgd:
        flags: --model.encoder=CRFASN --data.train=sgd:train --data.val=sgd:val --data.test=sgd:test
        fit: *few
        small: {flags: --model.encoder.character_filters=32}
      RoleAware, sgd: &sgd
        flags: --model.encoder=RoleAware --data.train=sgd:train --data.val=sgd:val --data.test=sgd:test
        fit: *few
        small: &narrow {flags: --model.encoder.role_embedding=32 --model.encoder.feedforward=256}
      RoleAware, ami: &ami
        flags: --model.encoder=RoleAware --data.train=ami:train --data.val=ami:val --data.test=ami:test
        fit: --data.fraction=0.04
        small: *narrow
        rows: *ablations # it has no references

  masking:
    title: "Table 2: the masking heads"
    steps: [pretrain]
    metrics:
      [test/word/accuracy, test/role/accuracy, test/sentence/bleu4, test/reference/accuracy, test/reference/f1]
    groups:
      RoleAware, sgd:
        <<: *sgd
        published: {"": [53.82, 94.96, 18.08, null, null]} # its customer service
      RoleAware, ami:
        <<: *ami
        rows: null
