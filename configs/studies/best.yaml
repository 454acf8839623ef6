# Our best figures on dialsum, swda and mrda, beside the best published.
#   maskestra study --config best --out runs/study-best
seeds: [0]
pretrain: --config=pretrain --config=english/pretrain --model.encoder=RoleAware --trainer.max_epochs=5

tables:
  dialsum-acts:
    title: Acts of dialsum
    metrics: [test/tag/micro_f1, test/tag/macro_f1, val/tag/micro_f1, val/tag/macro_f1]
    groups:
      RoleAware, pretrained:
        steps: [pretrain, fit]
        fit: >-
          --config=tag --data.train=dialsum:train --data.val=dialsum:val --data.test=dialsum:test
          --model.heads.tag.field=act --patience=2
        published: {"": [67.34, 53.69, null, null]}
      best/dialsum: &joint {fit: --config=best/dialsum}

  dialsum-summaries:
    title: Summaries of dialsum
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
    groups:
      tag, on swda:
        fit: >-
          --config=tag --data.train=swda:train --data.val=swda:val --data.test=swda:test
          --model.heads.tag.field=act --patience=2
      best/swda: {fit: --config=best/swda}
      tag, on mrda:
        fit: >-
          --config=tag --data.train=mrda:train --data.val=mrda:val --data.test=mrda:test
          --model.heads.tag.field=act --patience=2
