# Kukanov, Hautamäki and Lee, "Maximal Figure-of-Merit Embedding for Multi-label Audio
# Classification", 2018. docs/methods.md says how we read what the paper leaves open.
features:
  sample_rate: 16000
  window: 0.025
  hop: 0.01
  n_fft: 512
  bands: 64
model:
  head: linear
  window: 0.96  # 96 frames
  bands: 64
  relative_level: false
  background: 0
  input_norm: true
  channels: [32, 32, 64, 64]
  time_pool: [2, 2, 1, 1]
  band_pool: [2, 4, 4, 2]
  activation: elu
  dropout: 0.3
  gru_units: 32
  bidirectional: false
  pooling: last
train:  # phase 1
  epochs: 100
  batch_size: 32
  crops: fixed
  prior_bias: false
  optimizer: adam
  learning_rate: 0.001
  schedule: constant
  keep: best
finetune:  # phase 2, with train.loss set to mfom
  epochs: 20
  optimizer: sgd
  learning_rate: 0.0001
mfom:
  alpha: 3
  beta: 0
  repeats: 1  # the authors' published system has 3
  through_labels: true
augment: {stretch: 0, band_shift: 0, contrast: 0, gain_db: 0, filter_db: 0, mix: 0}
decode:
  tuning: frame_f1
  clip_score: mean
