# Our best figures, with models of full size: on dialsum, swda and mrda, and with fewer labels.
#   maskestra study --config best --out runs/study-best
seeds: [0]
pretrain: --config=pretrain

tables:
  dialsum-acts:
    title: Acts of dialsum
    pretrain: &english --config=english/pretrain --model.encoder=RoleAware --trainer.max_epochs=5
    metrics: [test/tag/micro_f1, test/tag/macro_f1, val/tag/micro_f1, val/tag/macro_f1]
    groups:
      RoleAware, pretrained:
        steps: [pretrain, fit]
        fit: >-
          --config=tag --data.train=dialsum:train --data.val=dialsum:val --data.test=dialsum:test
          --model.encoder=RoleAware --model.heads.tag.field=act --patience=2
        published: {"": [67.34, 53.69, null, null]}
      best/dialsum: &joint {fit: --config=best/dialsum}

  dialsum-summaries:
    title: Summaries of dialsum
    pretrain: *english
    metrics: [test/summary/rouge1, test/summary/rouge2, test/summary/rougeL, val/summary/rouge1]
    groups:
      RoleAware, pretrained:
        steps: [pretrain, fit]
        fit: >-
          --config=summarize --data.train=dialsum:train --data.val=dialsum:val --data.test=dialsum:test
          --model.heads.summary.most_tokens=24 --patience=2
        published: {"": [41.39, 34.18, 40.34, null]}
      best/dialsum: *joint

  acts:
    title: Acts of swda and mrda
    metrics: [test/tag/accuracy, test/tag/macro_f1, val/tag/accuracy]
    rows: &rows
      from scratch:
        fit: &tag --config=tag --model.encoder=HBLSTMCRF --model.heads.tag.field=act --patience=2
      pretrained: {steps: [pretrain, fit], fit: *tag}
    groups:
      swda:
        flags: &swda --data.train=swda:train --data.val=swda:val --data.test=swda:test
        pretrain: &briefly --trainer.max_epochs=8
        rows:
          <<: *rows
          best/swda: {fit: --config=best/swda}
      mrda:
        flags: --data.train=mrda:train --data.val=mrda:val --data.test=mrda:test
        pretrain: *briefly

  labels-swda: &labels
    title: Fewer labels on swda
    flags: *swda
    pretrain: *briefly
    metrics: [test/tag/accuracy, test/tag/macro_f1, val/tag/accuracy]
    by_labels: true
    rows:
      <<: *rows
      MiniLM:
        fit: >-
          --config=tag --model.heads.tag.field=act --model.encoder=Transformer
          --data.batch_tokens=2048 --trainer.max_epochs=4
    groups:
      1/16: {fit: --data.fraction=0.0625}
      1/4: {fit: --data.fraction=0.25}
      all: {rows: *rows}

  labels-ami:
    <<: *labels
    title: Fewer labels on ami
    flags: --data.train=ami:train --data.val=ami:val --data.test=ami:test
    pretrain: ""
