# Four cardioids: front-left-up, front-right-down, back-left-down, back-right-up.
# They are taken to be at one point, which holds up to a few kHz.
ambisonics: a_format
