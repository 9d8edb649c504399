# compact_foa for live audio: it hears only the past and 80 ms ahead.
base: compact_foa
model: {causal: true}
inference: {window_seconds: 30}
decode: {shortest_seconds: 0.06}
