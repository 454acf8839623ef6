# Wang et al.'s English tagging task, the acts of dialsum. Give it after the tag config.
#   maskestra fit --config tag --config english/tag --model.init_from=runs/english/model --out runs/acts
data:
  train: dialsum:train
  val: dialsum:val
