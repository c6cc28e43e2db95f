"""Find the encoder that a setting names, and keep it loaded between the jobs of a process."""

import shutil
from functools import lru_cache
from pathlib import Path

from topolocate.models import hub
from topolocate.models.encoders.encoder import Encoder, Tokeniser
from topolocate.schemas.errors import SettingsError
from topolocate.schemas.network import Layer, Precision
from topolocate.tasks.network.elmo import find_elmo, is_elmo

#: Configuration, vocabularies and weights. Pickled weights (.bin, .pt) are left behind.
_KEPT = (".json", ".txt", ".model", ".safetensors")


def find_encoder(setting: str) -> str | Path:
    """A folder, whose contents then count in cache keys, or else a hub model and its commit."""
    if Path(setting).is_dir():
        return Path(setting)
    return setting if is_elmo(setting) else hub.pinned(setting)


def _stamps(encoder: str | Path) -> object:
    """Changes with a folder's files, so that a worker loads them again."""
    files = sorted(encoder.glob("[!.]*")) if isinstance(encoder, Path) else []
    return tuple((file.name, file.stat().st_mtime_ns) for file in files)


def load_tokeniser(encoder: str | Path) -> Tokeniser:
    return _load_tokeniser(encoder, _stamps(encoder))


@lru_cache(maxsize=1)
def _load_tokeniser(encoder: str | Path, _: object) -> Tokeniser:
    if is_elmo(str(encoder)):
        from topolocate.models.encoders.elmo_encoder import WordTokeniser

        return WordTokeniser(find_elmo(str(encoder))[1].stat().st_size)
    from topolocate.models.encoders.transformer import TransformerTokeniser

    return TransformerTokeniser(encoder)


def load_encoder(encoder: str | Path, layer: Layer, precision: Precision) -> Encoder:
    return _load_encoder(encoder, layer, precision, _stamps(encoder))


@lru_cache(maxsize=1)
def _load_encoder(encoder: str | Path, layer: Layer, precision: Precision, _: object) -> Encoder:
    if is_elmo(str(encoder)):
        from topolocate.models.encoders.elmo_encoder import ElmoEncoder

        if precision == "int8":
            raise SettingsError('precision "int8" is for BERT-like encoders, not ELMo. Use "auto".')
        return ElmoEncoder(*find_elmo(str(encoder)), layer)
    from topolocate.models.encoders.transformer import Transformer

    return Transformer(encoder, layer, precision)


def copy_encoder(folder: Path, target: Path) -> None:
    if is_elmo(str(folder)):
        files = list(find_elmo(str(folder)))
    else:
        files = [file for file in folder.glob("[!.]*") if file.suffix in _KEPT]
    target.mkdir(exist_ok=True)
    for file in files:
        shutil.copyfile(file, target / file.name)
