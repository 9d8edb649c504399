"""Fetch and unpack a dataset.

    seld-tf download --dataset tau2019 --out DATA

TAU 2019 is about 10 GB to fetch. The same command carries on after an interruption.
"""

from absl import flags

from seld_tf.cli.options import Arguments, Options


def define(options: Options) -> None:
    names = ["tau2019", "tau2020", "tau2021", "starss22", "starss23"]
    options.add(flags.DEFINE_enum, "dataset", "tau2019", names, "The dataset.")
    options.required("out", "The folder for the dataset.")
    options.add(flags.DEFINE_multi_enum, "format", [], ["foa", "mic"], "Fetch only this format.")
    options.add(flags.DEFINE_multi_enum, "part", [], ["dev", "eval"], "Fetch only this part.")
    text = "A server that has the archives under records/ID/files/NAME."
    options.add(flags.DEFINE_string, "server", "https://zenodo.org", text)


def run(args: Arguments) -> None:
    from tfrecords_builder.download import download

    formats, parts = args.format or ("foa", "mic"), args.part or ("dev", "eval")
    print(download(args.dataset, args.out, formats, parts, args.server))
