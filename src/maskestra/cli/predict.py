"""`maskestra predict`: annotate dialogues with a trained model."""

from argparse import ArgumentParser
from pathlib import Path

from maskestra import load
from maskestra.cli import streams
from maskestra.formats.settings import Unit, WherePresent


def run(parser: ArgumentParser, args: list[str]) -> None:
    """Read the files, and write them again with predictions."""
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
    streams.dialogues_in(options)  # a wrong path is refused before torch is loaded
    streams.check_free("--out", options.out, [], Path(options.model).expanduser().glob("*"))

    from maskestra.kernels.hardware import keep_freed_memory  # torch, which --help does not need

    keep_freed_memory()
    predictor = load(options.model, options.device, options.precision)
    reading = predictor.network.reading
    if options.missing is None:
        options.missing = reading.get("missing")
    for meaning, name in reading.get("columns", {}).items():
        if name is not None and vars(options)[f"columns.{meaning}"] is None:
            vars(options)[f"columns.{meaning}"] = WherePresent(name)
    dialogues = streams.dialogues_in(options)
    unit: Unit | None = "none" if options.unit else None  # reading has cut by --unit already
    streams.put(predictor.predict(dialogues, options.probabilities, unit), options)
