# Not in the paper: ts_c2rnn_p whose mixup blends two losses, and so bends no angle.
base: ts_c2rnn_p
stages:
  doa: {mixup: {mix: losses}}
