# Badene et al.'s Table 2 on stac, and our label model, decoding and link head beside it.
#   maskestra study --config attachment --out runs/study-attachment
flags: --data.train=stac:train --data.val=stac:val --data.test=stac:test
fit: --patience=3 --trainer.max_epochs=60
attach: {rules: [catan], label_model: snorkel, decoding: pairs}

tables:
  generative:
    title: "Table 2: the generative model"
    steps: [attach]
    metrics: [test/link/f1, test/link/precision, test/link/recall, test/link/accuracy, train/link/f1, val/link/f1]
    groups:
      "":
        rows:
          the paper's way: {}
          the paper's equations: {attach: {rules: [catan], label_model: paper, decoding: pairs}}
          a parent for each unit: {attach: {rules: [catan], label_model: snorkel}}
          and rival candidates: {attach: {rules: [catan]}}
          and the chat rules: {attach: &ours {rules: [catan, chat]}}
          the previous unit: {attach: {distance: 1}}
        published: {the paper's way: [51, 40, 72, 84, 59, 55]}

  discriminative:
    title: "Table 2: the discriminative model"
    metrics: [test/link/f1, test/link/precision, test/link/recall, test/link/accuracy]
    groups:
      BiLSTM:
        rows:
          gold links: {fit: --config=badene/gold}
          binarised marginals: {steps: [attach, fit], fit: --config=badene/weak}
          soft marginals: {steps: [attach, fit], fit: --config=badene/soft}
        published:
          gold links: [47, 33, 80, 75]
          binarised marginals: [38, 28, 59, 74]
          soft marginals: [26, null, null, null]

  link:
    title: Our link head on RoleAware
    metrics: [test/link/f1, test/link/precision, test/link/recall, test/link/accuracy]
    flags: --model.encoder=RoleAware
    pretrain: --config=wang/pretrain --data.train=[stac:train,molweni:train]
    fit: --config=link
    attach: *ours
    small:
      flags: >-
        --model.encoder.embedding=96 --model.encoder.hidden=96 --model.encoder.vocabulary=4000
        --model.encoder.role_embedding=32 --model.encoder.feedforward=256
      pretrain: >-
        --model.learning_rate=4e-3 --model.warmup_steps=100 --model.weight_decay=0.01
        --data.batch_tokens=4096 --trainer.max_epochs=4
      fit: --model.learning_rate=3e-3 --model.heads.link.hidden=48 --model.heads.link.layers=2
    groups:
      The rules' links:
        fit: --model.heads.link.targets=soft
        rows:
          from scratch: {steps: [attach, fit]}
          pretrained: {steps: [pretrain, attach, fit]}
      Gold links:
        rows:
          from scratch: {}
          pretrained: {steps: [pretrain, fit]}
