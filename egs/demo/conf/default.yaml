# The default system, trained briefly: these synthetic sounds are easy.
train:
  epochs: 8
