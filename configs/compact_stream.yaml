# compact_foa for live audio: it hears only the past and a short lookahead.
base: compact_foa
model: {causal: true, lookahead_seconds: 0.1} # steps and resampling add up to 80 ms
inference: {window_seconds: 26}
decode: {shortest_seconds: 0.06}
