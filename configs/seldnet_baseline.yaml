# SELDNet as the mixup paper words it: the baseline's network on log-mel and GCC-PHAT.
base: baseline_mic
features:
  parts: {spectrum: null, logmel: mic, gcc: mic}
  sample_rate: null
  hop_seconds: null
  window_seconds: null
  fft_size: null
model: {layout: channels, frequency_pools: [4, 3, 2]} # down to four bins, as in the baseline
