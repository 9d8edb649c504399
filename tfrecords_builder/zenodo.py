"""Where each dataset lies on Zenodo, and under which licence."""

from collections.abc import Mapping
from dataclasses import dataclass

from seld_tf.datasets import editions


@dataclass(frozen=True)
class Deposit:
    """
    Attributes:
        records: The number of the record that holds `dev`, and that of `eval`.
        sums: Each file's MD5 sum, with the parts of a split archive in order. None stands for the
            sum that the record itself gives.
    """

    licence: str
    records: Mapping[str, int]
    sums: Mapping[str, str | None]

    @property
    def archives(self) -> dict[str, list[str]]:
        """The files that unpack into each folder."""
        archives: dict[str, list[str]] = {}
        for name in self.sums:
            archives.setdefault(name.partition(".")[0], []).append(name)
        return archives


_TAU_2019_LICENCE = """\
TAU Spatial Sound Events 2019 is by Sharath Adavanne, Archontis Politis and Tuomas Virtanen of the
Audio Research Group, Tampere University. Its licence covers audio and labels. It allows
experimental, non-commercial use only, and counts selling or distributing results as commercial.
Copies must carry the licence, and publications must credit the group. The binding text is at
https://zenodo.org/record/2599196 (development) and https://zenodo.org/record/3377088 (evaluation).
"""

DEPOSITS = {
    "tau2019": Deposit(
        _TAU_2019_LICENCE,
        {"dev": 2599196, "eval": 3377088},
        {
            "metadata_dev.zip": "c2e5c8b0ab430dfd76c497325171245d",
            "foa_dev.z01": "bd5b18a47a3ed96e80069baa6b221a5a",
            "foa_dev.z02": "5194ebf43ae095190ed78691ec9889b1",
            "foa_dev.zip": "2154ad0d9e1e45bfc933b39591b49206",
            "mic_dev.z01": "3234cf0bfa7b71465ae1d67c833f7c12",
            "mic_dev.zip": "6426da74fecb351dd5add56716499e40",
            "metadata_eval.zip": "a0ec7640284ade0744dfe299f7ba107b",
            "foa_eval.zip": "4a8ca8bfb69d7c154a56a672e3b635d5",
            "mic_eval.zip": "0ec2f743a61213480dae7d0b2f2e6c9d",
        },
    ),
    "tau2020": Deposit(
        editions.NIGENS_2020.terms,
        {"dev": 4064792, "eval": 4064792},
        {
            "metadata_dev.zip": "979f5551e987ed247404b80a2f1c3db1",
            "foa_dev.z01": "86acab46854a57f5ba3e5b80a19c01b5",
            "foa_dev.z02": "363c8c159be003271c05a71a57b2ced4",
            "foa_dev.zip": "6aad48e7346884b3929245e7553fd97d",
            "mic_dev.z01": "3a2b0986d2a302498cd874d584d17689",
            "mic_dev.z02": "92f715cb74406d5556bce0fdf27f54e4",
            "mic_dev.zip": "9174daca52f393425120308ab5c14477",
            "metadata_eval.zip": "f3584166d9a63b43c1e301b6fb722293",
            "foa_eval.zip": "24c6ce2441df242d4e3b61e9bb27d0d7",
            "mic_eval.zip": "bca79b5f71b46e4cb191c54a611348a4",
        },
    ),
    "tau2021": Deposit(
        editions.NIGENS_2021.terms,
        {"dev": 5476980, "eval": 5476980},
        {
            "metadata_dev.zip": "cd8cd8b4dc9a3e3df91ac55c1ccf73b7",
            "foa_dev.z01": "270a94dc5cd183ea6532c5a3f6e9036c",
            "foa_dev.zip": "80648b5f64b1b4a824084560f1334f54",
            "mic_dev.z01": "536a5ba37b0c39f54044932b75acb774",
            "mic_dev.zip": "a5131297547431160b732a3481626c2d",
            "metadata_eval.zip": "11c021253c8b55fd74083bd0a35c2ee4",
            "foa_eval.zip": "591f8d2b500a671ae34822b4ff1e0889",
            "mic_eval.zip": "3248aef229ab4e0e0603d7c2269f4f97",
        },
    ),
    "starss22": Deposit(
        editions.STARSS.terms,
        {"dev": 6387880},
        {
            "metadata_dev.zip": "b460e17e0848c49f03f238afb89fa87e",
            "foa_dev.zip": "165dd033b262dc11a8853635c1def59b",
            "mic_dev.zip": "46b55d0be507afa986cd29120e42b188",
        },
    ),
    "starss23": Deposit(
        editions.STARSS.terms,
        {"dev": 7880637, "eval": 7880637},  # the version that has the evaluation set
        {
            "metadata_dev.zip": "e73af95a6d5f3f7e009ac6a70804f44a",
            "foa_dev.zip": "316b834ee6393c22862c314cc3c7ebb0",
            "mic_dev.zip": None,
            "foa_eval.zip": "7caa61bb6ea997f5bfac5b20177f505a",
            "mic_eval.zip": None,
        },
    ),
}
