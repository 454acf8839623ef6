# Wang et al.'s English pretraining mix. Give it after the pretrain config.
#   maskestra fit --config pretrain --config english/pretrain --out runs/english
data:
  train:
    - swda:train
    - mrda:train
    - {path: "babi:train", weight: 0.1} # it repeats a few hundred sentences
    - dialsum:train
  val: [swda:val, dialsum:val]
