import json

import h5py
import numpy as np
import pytest

from topolocate.models.encoders.elmo import Elmo, _shapes
from topolocate.schemas.errors import ModelError
from topolocate.tasks.network.elmo import find_elmo, is_elmo

OPTIONS = {
    "lstm": {
        "cell_clip": 3,
        "proj_clip": 3,
        "use_skip_connections": True,
        "n_layers": 2,
        "projection_dim": 6,
        "dim": 10,
    },
    "char_cnn": {
        "embedding": {"dim": 3},
        "filters": [[1, 2], [3, 5]],
        "n_highway": 1,
        "max_characters_per_token": 50,
        "activation": "relu",
    },
}


@pytest.fixture
def folder(tmp_path):
    """A model with random weights, under the published kind of file name."""
    (tmp_path / "elmo_small_options.json").write_text(json.dumps(OPTIONS))
    random = np.random.default_rng(0)
    with h5py.File(tmp_path / "elmo_small_weights.hdf5", "w") as file:
        for name, shape in _shapes(OPTIONS).items():
            file[name] = random.normal(0, 0.5, shape).astype("float32")
    return tmp_path


def test_matches_allennlp(data):
    elmo = Elmo(*find_elmo(str(data / "elmo")))
    streams = json.loads((data / "elmo" / "sentences.json").read_text())
    state, errors = {}, []
    for number, sentences in enumerate(zip(*streams, strict=True)):
        words = [sentence.split() for sentence in sentences]
        for stream, layers in enumerate(elmo.layers(words, state)):
            with h5py.File(data / "elmo" / f"lm_embeddings_{stream}.hdf5") as file:
                expected = np.concatenate(file[str(number)][...], axis=-1)
            errors.append(np.abs(layers[2].numpy() - expected).max())
            if number == 0:
                np.testing.assert_allclose(elmo.embed(words, 2)[stream], expected, atol=1e-5)
    print(f"largest difference {max(errors):.1e}")
    assert len(errors) == 30
    assert max(errors) < 1e-5


def test_vectors_depend_on_neither_the_batch_nor_earlier_calls(folder):
    elmo = Elmo(*find_elmo(str(folder)))
    sentences = [["Paris"], [], ["near", "Zürich", "and", "x" * 200, "."], ["Paris", "Texas"]]
    together = elmo.embed(sentences)
    assert [v.shape for v in together] == [(1, 12), (0, 12), (5, 12), (2, 12)]
    for sentence, vectors in zip(sentences, together, strict=True):
        np.testing.assert_allclose(elmo.embed([sentence])[0], vectors, atol=1e-5)
    assert elmo.embed([]) == []


def test_layers(folder):
    elmo = Elmo(*find_elmo(str(folder)))
    sentences = [["Paris", "Texas"], ["Paris", "France"]]
    layers = [elmo.embed(sentences, n) for n in range(3)]
    np.testing.assert_allclose(elmo.embed(sentences), np.mean(layers, axis=0), atol=1e-5)
    np.testing.assert_array_equal(layers[0][0][0], layers[0][1][0])
    # Only the backward half of "Paris" has seen the word after it.
    texas, france = layers[2][0][0], layers[2][1][0]
    np.testing.assert_allclose(texas[:6], france[:6], atol=1e-6)
    assert np.abs(texas[6:] - france[6:]).max() > 1e-3
    with pytest.raises(ModelError, match="no layer 3"):
        elmo.embed(sentences, 3)


def test_is_elmo(folder):
    assert is_elmo("elmo") and is_elmo("/nowhere/elmo") and is_elmo(str(folder))
    assert not is_elmo("bert-base-cased") and not is_elmo(str(folder.parent))


def test_absent_weights_say_how_to_get_them(tmp_path):
    with pytest.raises(ModelError, match="topolocate fetch elmo"):
        find_elmo(str(tmp_path / "elmo"))


def test_two_models_in_a_folder(folder):
    (folder / "weights.hdf5").touch()
    with pytest.raises(ModelError, match="more than one"):
        find_elmo(str(folder))


def test_bad_files_are_named(folder):
    options, weights = find_elmo(str(folder))
    options.write_text(json.dumps(OPTIONS | {"lstm": OPTIONS["lstm"] | {"dim": 11}}))
    with pytest.raises(ModelError, match=r"W_0 is \(12, 40\), where the options call for"):
        Elmo(options, weights)
    weights.write_bytes(weights.read_bytes()[:2000])
    with pytest.raises(ModelError, match="weights.hdf5: cannot be read"):
        Elmo(options, weights)
    options.write_text("{}")
    with pytest.raises(ModelError, match="options.json: not the options"):
        Elmo(options, weights)
