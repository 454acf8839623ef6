# Wang et al.'s Tables 2, 3 and 4 in English: acts and summaries of dialsum, from scratch and pretrained.
#   maskestra study --config english --out runs/study-english
pretrain: --config=wang/pretrain --config=english/pretrain --data.test=[swda:test,dialsum:test]
fit: >-
  --data.train=dialsum:train --data.val=dialsum:val --data.test=dialsum:test
  --patience=2 --trainer.max_epochs=60
small: # narrow models, and higher rates than the paper's
  flags: --model.encoder.embedding=96 --model.encoder.hidden=96 --model.encoder.vocabulary=4000
  pretrain: >-
    --model.learning_rate=4e-3 --model.warmup_steps=100 --model.weight_decay=0.01
    --data.batch_tokens=4096 --trainer.max_epochs=5
  fit: --model.learning_rate=3e-3 --model.warmup_steps=30 --model.weight_decay=0.01

tables:
  masking:
    title: "Table 2: the masking heads, on swda and dialsum"
    steps: [pretrain]
    metrics: [test/word/accuracy, test/sentence/bleu4]
    groups:
      RoleAware:
        <<: &role_aware
          flags: --model.encoder=RoleAware
          small: {flags: --model.encoder.role_embedding=32 --model.encoder.feedforward=256}
        published: {"": [62.63, 57.74]}
      HBLSTMCRF: &hblstm {flags: --model.encoder=HBLSTMCRF}
      CRFASN: &crfasn
        flags: --model.encoder=CRFASN
        small: {flags: --model.encoder.character_filters=32}
      DAHS2S: &dahs2s {flags: --model.encoder=DAHS2S}

  tagging:
    title: "Table 3: dialogue acts"
    fit: --config=wang/tag --model.heads.tag.field=act --model.heads.tag.own_state=true
    metrics: [test/tag/micro_f1, test/tag/macro_f1]
    rows: &twins
      from scratch: {}
      pretrained: {steps: [pretrain, fit]}
    groups:
      HBLSTMCRF:
        <<: *hblstm
        published: {from scratch: [66.04, 51.53], pretrained: [66.22, 51.94]}
      CRFASN:
        <<: *crfasn
        published: {from scratch: [64.13, 44.12], pretrained: [64.58, 49.55]}
      RoleAware:
        <<: *role_aware
        published: &theirs {from scratch: [66.83, 52.78], pretrained: [67.34, 53.69]}
      RoleAware, contextual state only:
        <<: *role_aware
        fit: --model.heads.tag.own_state=false
        published: *theirs

  summaries:
    title: "Table 4: summaries"
    fit: --config=wang/summarize --model.heads.summary.most_tokens=24
    metrics:
      [test/summary/rouge1, test/summary/rouge2, test/summary/rouge3, test/summary/rougeL, test/summary/bleu4]
    rows: *twins
    groups:
      DAHS2S:
        <<: *dahs2s
        published:
          from scratch: [35.43, 28.84, 25.95, 34.33, 20.69]
          pretrained: [40.68, 32.11, 27.00, 39.60, 22.26]
      RoleAware:
        <<: *role_aware
        fit: --patience=4 # its ROUGE starts with a few epochs on a constant answer
        published:
          from scratch: [31.00, 26.40, 25.23, 29.83, 14.87]
          pretrained: [41.39, 34.18, 29.64, 40.34, 23.20]
