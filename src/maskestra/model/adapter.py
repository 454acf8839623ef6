"""Make an adapter from a tuned `Transformer`: `python -m maskestra.model.adapter MODEL FILE`."""

from argparse import ArgumentParser
from pathlib import Path

from maskestra.encoders import Transformer
from maskestra.errors import InputError
from maskestra.files import replacing_output
from maskestra.layers.backbone.adapter import save_adapter
from maskestra.layers.backbone.config import read_settings
from maskestra.layers.backbone.model import adapt, encoder_of, load_pretrained
from maskestra.model.folder import load_model

RANK = 56  # which keeps the default checkpoint's adapter under 5 MB


def make_adapter(folder: Path, path: Path, rank: int = RANK, credit: str = "") -> None:
    """Write how the model's encoder differs from the checkpoint that it started from."""
    encoder = load_model(folder).encoder
    if not (isinstance(encoder, Transformer) and encoder.apart):
        raise InputError(f"{folder}: an adapter is made from a Transformer with apart=true.")
    base = load_pretrained(encoder.checkpoint, read_settings(encoder.checkpoint))
    adapt(base)
    notes = {"checkpoint": encoder.checkpoint, "credit": credit}
    with replacing_output(path, overwrite=False) as draft:
        save_adapter(draft, encoder_of(base), encoder.backbone, rank, notes)


def main() -> None:
    """Run as a command."""
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="the model folder of a run of --config adapter")
    parser.add_argument("file", type=Path, help="the adapter to write, ending in .safetensors")
    parser.add_argument("--rank", type=int, default=RANK)
    parser.add_argument(
        "--credit", default="", help="its data's makers and terms, kept in the file"
    )
    arguments = parser.parse_args()
    try:
        make_adapter(arguments.model, arguments.file, arguments.rank, arguments.credit)
    except InputError as error:
        raise SystemExit(str(error)) from None


if __name__ == "__main__":
    main()
