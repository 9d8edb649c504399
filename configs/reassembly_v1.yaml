# The authors' challenge entry: four GLU blocks.
base: reassembly
model:
  filters: [64, 128, 256, 512]
  doa: {dilations: [1, 2, 4, 8]} # a training window is 12 steps; longer taps would never be trained
