# Wang et al.'s English pretraining mix. Give it after the pretrain config.
#   maskestra fit --config pretrain --config english/pretrain --out runs/english
data:
  train:
    - {path: "swda:train", weight: 0.5}
    - {path: "mrda:train", weight: 1}
    - {path: "babi:train", weight: 0.05} # it repeats a few hundred sentences
    - {path: "dialsum:train", weight: 2} # the domain of the downstream tasks
  val: [swda:val, dialsum:val]
