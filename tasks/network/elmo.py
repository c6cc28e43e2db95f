"""Find ELMo's two files, as AllenNLP published them."""

from pathlib import Path

from topolocate.schemas.errors import ModelError

NAME = "elmo"


def _files(folder: Path) -> tuple[list[Path], list[Path]]:
    """The options and the weights in a folder: elmo_2x4096_..._options.json and the like too."""
    names = sorted(p for p in folder.glob("[!.]*") if p.is_file())
    options = [p for p in names if p.name.endswith("options.json")]
    weights = [p for p in names if p.name.endswith(("weights.hdf5", "weights.h5"))]
    return options, weights


def is_elmo(encoder: str) -> bool:
    """Whether the `encoder` setting means ELMo, and not a Hugging Face model."""
    folder = Path(encoder)
    return folder.name == NAME or (folder.is_dir() and any(_files(folder)[1]))


def find_elmo(encoder: str) -> tuple[Path, Path]:
    """The options file and the weights file in the folder `encoder`."""
    options, weights = _files(Path(encoder))
    if len(options) == len(weights) == 1:
        return options[0], weights[0]
    if options and weights:
        names = ", ".join(p.name for p in options + weights)
        raise ModelError(
            f"{encoder}: holds more than one ELMo model ({names}). "
            "Keep one options file and one weights file in a folder."
        )
    missing = " and ".join(
        name for name, found in (("options.json", options), ("weights.hdf5", weights)) if not found
    )
    raise ModelError(
        f"{encoder}: ELMo's {missing} not found. Run `topolocate fetch elmo` (about 375 MB), or "
        "put AllenNLP's options.json and weights.hdf5 in a folder and pass --set encoder=FOLDER."
    )
