from argparse import ArgumentParser
from pathlib import Path

from maskestra import load
from maskestra.cli import streams


def run(parser: ArgumentParser, args: list[str]) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a model folder, such as runs/acts/model")
    streams.add_input(parser)
    streams.add_output(parser)
    add("--probabilities", action="store_true", help="add every label's probability")
    add("--device", default="auto", help="cpu, cuda, ... (default: a GPU if there is one)")
    add(
        "--precision",
        default="fp32",
        choices=["fp32", "auto"],
        help="auto takes bf16 where the hardware has it: faster, to about two digits",
    )
    options = parser.parse_intermixed_args(args)
    dialogues = streams.dialogues_in(options)
    streams.check_free("--out", options.out, [], Path(options.model).expanduser().glob("*"))

    from maskestra.kernels.hardware import keep_freed_memory  # torch, which --help does not need

    keep_freed_memory()
    predictor = load(options.model, options.device, options.precision)
    streams.put(predictor.predict(dialogues, options.probabilities), options)
