# Komatsu, Watanabe, Miyazaki and Hayashi, "Acoustic Event Detection with Classifier Chains", 2021.
# docs/methods.md says how we read what the paper leaves open.
features:
  sample_rate: 44100
  window: 0.02
  hop: 0.01
  n_fft: 1024
  bands: 64
model:
  head: chain
  window: 5.12  # 512 frames
  bands: 64
  relative_level: false
  background: 0
  channels: [64, 64, 64]
  time_pool: [1, 1, 1]
  band_pool: [4, 4, 4]
  activation: relu
  dropout: 0
  gru_units: 62
chain:
  order: higher_f1
  units: 124
  shortcut: false
  feedback: decision
  teacher_forcing: 1
train:
  epochs: 100
  batch_size: 32
  crops: fixed
  prior_bias: false
  optimizer: adam
  learning_rate: 0.001
  schedule: constant
  keep: best
augment: {stretch: 0, band_shift: 0, contrast: 0, gain_db: 0, filter_db: 0, mix: 0}
decode:
  tuning: frame_f1
  bfloat16: true
