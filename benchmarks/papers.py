"""Trains six of the papers' systems on fold 1, narrow but long, and draws their learning curves.

    python benchmarks/papers.py DATA OUT [FAMILY]... [--bfloat16]

DATA has both formats in TAU 2019's layout. Each of the three families takes up to three hours of
one core, and they may run side by side. The same command carries on after an interruption.
"""

import argparse
import json
from contextlib import suppress
from pathlib import Path

from matplotlib.figure import Figure

from seld_tf.cli.main import main as seld_tf

HELD_OUT_EVERY = 5
# With so few steps, Adam leaves every stage far from flat.
MUON = "optimizer: muon, rate: 0.005, weight_decay: 0.05"
SHARED = [
    "train.batch_size=8",
    "train.validation=held_out",
    "stages.*.decay={kind: linear, start: 0.2}",
]
# Each family's systems, and how they are made to fit.
FAMILIES = {
    "baseline": (
        ["baseline_foa"],
        [
            # The lowest quarter of its bins, up to 6 kHz, pooled to as many rows as the original's.
            "features={sample_rate: 12000, fft_size: 512}",
            "model={filters: 32, frequency_pools: [4, 4, 4]}",
            "train={window_seconds: 1.28, hop_seconds: 0.64, xla: true}",
            f"stages.joint={{steps: 7000, validate_epochs: 0.73, patience: null, {MUON}}}",
        ],
    ),
    "mixup": (
        ["ts_c2rnn_p_no_mixup", "ts_c2rnn_p", "ts_c2rnn_p_mixed_losses"],
        [
            "model.width=0.25",
            "train.window_seconds=1",
            f"stages.sed={{steps: 1200, validate_epochs: 0.293, {MUON}}}",
            f"stages.doa={{steps: 5000, validate_epochs: 0.406, {MUON}}}",
        ],
    ),
    "trellis": (
        ["reassembly", "reassembly_gru_gru"],
        [
            "model.width=0.25",
            "train.batch_size=4",
            f"stages.sed={{steps: 1500, validate_epochs: 0.367, {MUON}}}",
            f"stages.doa={{steps: 13000, validate_epochs: 0.908, {MUON}}}",
            "stages.doa.rate=0.0035",
            "stages.reassembly={steps: 300, validate_epochs: 0.3}",
        ],
    ),
}


def link_data(data: Path, out: Path) -> Path:
    """The papers train on the validation split too. So all of split 2 joins split 3, but for every
    fifth recording, which draws the curves."""
    for folder in ("foa_dev", "mic_dev", "metadata_dev"):
        (out / folder).mkdir(parents=True, exist_ok=True)
        for path in (data / folder).iterdir():
            name = path.name
            if name.startswith("split2") and int(path.stem.split("_")[-1]) % HELD_OUT_EVERY:
                name = f"split3{path.stem.removeprefix('split2')}b{path.suffix}"
            with suppress(FileExistsError):  # an earlier run, or one beside this, has made it
                (out / folder / name).symlink_to(path.resolve())
    return out


def draw_curves(out: Path) -> None:
    figure = Figure(figsize=(8, 4.2), layout="constrained")
    axes = figure.subplots()
    for family, (systems, _) in FAMILIES.items():
        for system in systems:
            manifest = out / family / system / "fold1/run/manifest.json"
            if not manifest.is_file():
                continue
            stages = json.loads(manifest.read_text())["stages"]
            points = (stages.get("doa") or stages["joint"])["validation"]
            steps, errors = [p["step"] for p in points], [p["doa_deg"] for p in points]
            axes.plot(steps, errors, ".-", label=system)
    axes.set(xlabel="step of the direction stage", ylabel="validation DOA error (°)", ylim=0)
    axes.grid(alpha=0.3)
    axes.legend(frameon=False)
    figure.savefig(out / "curves.png", dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("families", nargs="*", help=f"of {', '.join(FAMILIES)}; by default, all")
    text = "Quicker on a processor with AVX-512 BF16, and ten times as slow on one without."
    parser.add_argument("--bfloat16", action="store_true", help=text)
    args = parser.parse_args()
    data = link_data(args.data, args.out / "data")
    for family in args.families or FAMILIES:
        systems, settings = FAMILIES[family]
        flags = [f"--data={data}", f"--out={args.out / family}", "--fold=1"]
        flags += [f"--set={setting}" for setting in (*SHARED, *settings)]
        if args.bfloat16 and family != "baseline":
            flags.append("--set=train.mixed_precision=true")
        if status := seld_tf(["crossval", *flags, *systems]):
            raise SystemExit(status)
    draw_curves(args.out)


if __name__ == "__main__":
    main()
