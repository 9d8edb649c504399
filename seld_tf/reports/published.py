"""The result tables of the two papers, by the name of the system that reproduces each row.

Figures are ER, F, DOA error in degrees and frame recall, on the real TAU 2019 data.
"""

Figures = tuple[float, float, float, float]

# Pratik, Jee, Nagisetty, Mars and Lim (2019), Tables 1 and 3.
_MIXUP: dict[str, Figures] = {
    "baseline_mic": (0.350, 0.800, 30.8, 0.840),
    "seldnet": (0.213, 0.879, 11.3, 0.847),
    "seldnet_baseline": (0.213, 0.879, 11.3, 0.847),  # the other reading of that row
    "two_stage": (0.166, 0.908, 9.619, 0.863),
    "two_stage_mixup": (0.194, 0.888, 8.901, 0.839),
    "two_stage_doa_mixup": (0.175, 0.903, 8.056, 0.861),
    "ts_crnn": (0.186, 0.897, 9.450, 0.857),
    "ts_crnn_mixup": (0.200, 0.888, 7.866, 0.841),
    "ts_c2rnn": (0.174, 0.901, 8.881, 0.862),
    "ts_c2rnn_mixup": (0.176, 0.903, 7.236, 0.856),
    "ts_c2rnn_doa_mixup": (0.171, 0.903, 7.486, 0.861),
    "ts_c2rnn_p_no_mixup": (0.147, 0.916, 5.631, 0.902),
    "ts_c2rnn_p": (0.149, 0.919, 4.588, 0.896),
    "ts_c2rnn_p_doa_mixup": (0.144, 0.904, 4.746, 0.902),
}
# Park, Lim, Suh and Jeong (2019), Table 3.
_TRELLIS: dict[str, Figures] = {
    "baseline_foa": (0.34, 0.799, 28.5, 0.854),
    "baseline_mic": _MIXUP["baseline_mic"],
    "reassembly_logmel": (0.16, 0.909, 10.2, 0.881),
    "reassembly_active": (0.15, 0.914, 7.6, 0.882),
    "reassembly": (0.15, 0.914, 6.4, 0.884),
    "reassembly_gru_gru": (0.15, 0.914, 8.8, 0.884),
    "reassembly_trellis_gru": (0.30, 0.845, 10.4, 0.866),
    "reassembly_trellis_trellis": (0.29, 0.846, 7.0, 0.866),
    "trellis_joint": (0.18, 0.897, 10.3, 0.875),
    "trellis_joint_estimated": (0.19, 0.893, 9.4, 0.869),
    "trellis_two_stage": (0.15, 0.914, 6.7, 0.884),
    "reassembly_v1": (0.16, 0.906, 6.4, 0.857),
    "ensemble_sed_doa": (0.13, 0.927, 7.7, 0.889),
    "ensemble_sed": (0.13, 0.927, 6.4, 0.889),
}

DEVELOPMENT = _MIXUP | _TRELLIS
EVALUATION: dict[str, Figures] = {
    "ts_c2rnn_p": (0.12, 0.937, 4.2, 0.918),
    "reassembly_v1": (0.15, 0.919, 5.1, 0.874),
}
TABLES = {"mixup_paper": tuple(_MIXUP), "trellis_paper": tuple(_TRELLIS)}

_FEATURE_SETS = ("reassembly", "reassembly_active", "reassembly_logmel")
# Each ensemble's members, and the one whose directions it takes if it does not average them.
ENSEMBLES = {
    "ensemble_sed_doa": (_FEATURE_SETS, None),
    "ensemble_sed": (_FEATURE_SETS, "reassembly"),
}
