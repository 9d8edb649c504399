# Pratik, Jee et al. (2019): three convolutions in each block.
base: two_stage
model: {convolutions: 3}
