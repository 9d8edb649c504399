# The networks of reassembly, trained together from the start.
base: trellis_two_stage
stages:
  sed: null
  doa: null
  joint: {sed_weight: 0.2, doa_weight: 0.8, epochs: 100, clip_norm: 0.5}
