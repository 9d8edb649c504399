base: ts_c2rnn
stages:
  doa: {mixup: {alpha: 0.2, beta: 0.2}}
