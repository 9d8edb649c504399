# The two-stage network as one network, trained for both tasks at once.
base: two_stage
model: {shared: true}
stages:
  sed: null
  doa: null
  joint:
    sed_weight: 0.8
    doa_weight: 0.2
    steps: 50000
    amsgrad: true
    decay: {kind: steps, start: 0.64, every: 0.04, factor: 0.9}
