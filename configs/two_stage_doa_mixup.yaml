base: two_stage
stages:
  doa: {mixup: {alpha: 0.2, beta: 0.2}}
