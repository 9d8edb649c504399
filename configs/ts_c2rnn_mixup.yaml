base: ts_c2rnn
stages:
  sed: {mixup: {alpha: 0.2, beta: 0.2}}
  doa: {mixup: {alpha: 0.2, beta: 0.2}}
