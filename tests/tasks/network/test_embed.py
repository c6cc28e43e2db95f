import logging
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers
from tiny import tiny_bert

from topolocate.models.encoders.encoder import run_sorted
from topolocate.schemas.errors import InputError, ModelError, SettingsError
from topolocate.schemas.network import KINDS, WINDOWS, WindowSettings
from topolocate.schemas.records import Document, Toponym
from topolocate.tasks.engine import estimate
from topolocate.tasks.io.store import read_rows, write_documents, write_table
from topolocate.tasks.network import instances
from topolocate.tasks.network.embed import embed
from topolocate.tasks.network.encoders import load_encoder, load_tokeniser
from topolocate.tasks.network.shards import Shard

TEXTS = ["Rain in Paris, Texas.", "Rome", "Snow in Oslo today", "\u200b", "word " * 500]
PARIS = Document(
    "a", "Paris and Paris and Rome.", (Toponym(0, 5, "Paris", 48.9, 2.4), Toponym(10, 15, "Paris"))
)


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return tiny_bert(tmp_path_factory.mktemp("bert"))


def shard(folder, encoder, layer="default"):
    write_table(folder / "list.parquet", WINDOWS, {"text": TEXTS})
    embed(
        folder, windows=folder / "list.parquet", encoder=encoder, layer=layer, precision="float32"
    )
    return Shard(folder)


def cut(folder, documents, encoder):
    write_documents(folder / "corpus", documents)
    instances.cut_instances(
        folder, corpus=folder / "corpus", encoder=encoder, kinds=KINDS, settings=WindowSettings()
    )
    return {file.name: file.read_bytes() for file in folder.glob("*.parquet")}


@pytest.mark.parametrize("layer", ["default", 1, "mean"])
def test_a_shard_holds_each_window_as_if_embedded_alone(tmp_path, bert, layer):
    found = shard(tmp_path, bert, layer)
    tokenizer = transformers.AutoTokenizer.from_pretrained(bert)
    model = transformers.AutoModel.from_pretrained(bert)
    for row, text in enumerate(TEXTS):
        inputs = tokenizer(text, truncation=True, max_length=128, return_tensors="pt")
        states = (
            torch.cat(model(**inputs, output_hidden_states=True).hidden_states).detach().numpy()
        )
        expected = {"default": states[2], 1: states[1], "mean": states.mean(0)}[layer]
        np.testing.assert_allclose(found.read(row).vectors, expected, atol=3e-3)
    assert found.read(1).offsets.tolist() == [[0, 0], [0, 1], [1, 3], [3, 4], [0, 0]]
    assert (tmp_path / "vectors.f16").stat().st_size == found.tokens.sum() * 32 * 2


def test_bfloat16_is_used_where_it_is_native(bert, monkeypatch):
    from topolocate.models.encoders import transformer

    monkeypatch.setattr(transformer, "has_bfloat16", lambda device: True)
    reduced, full = (transformer.Transformer(bert, "default", p) for p in ("auto", "float32"))
    assert (reduced.model.dtype, full.model.dtype) == (torch.bfloat16, torch.float32)
    [(_, a)], [(_, b)] = reduced.embed(TEXTS[:1]), full.embed(TEXTS[:1])
    np.testing.assert_allclose(a.vectors, b.vectors, atol=0.1)


def vectors(encoder, texts):
    return [window.vectors for _, window in sorted(encoder.embed(texts))]


@pytest.mark.parametrize("kind", ["bert", "roberta", "xlm-roberta"])
def test_int8_is_near_float32_and_the_same_in_any_batch(tmp_path, bert, kind):
    folder = shutil.copytree(bert, tmp_path / "model")
    sizes = {"vocab_size": 2000, "hidden_size": 32, "intermediate_size": 64, "pad_token_id": 0}
    config = transformers.AutoConfig.for_model(
        kind, num_hidden_layers=2, num_attention_heads=2, **sizes
    )
    torch.manual_seed(0)
    model = transformers.AutoModel.from_config(config)
    for weights in model.parameters():  # fresh biases are zero, which would hide a lost one
        weights.data += 0.15 * torch.randn_like(weights)
    model.save_pretrained(folder)
    texts = ["a b c", "d e f", *TEXTS[:4]]
    for layer in ("default", 0, 1, "mean"):
        full = np.concatenate(vectors(load_encoder(folder, layer, "float32"), texts))
        together = vectors(reduced := load_encoder(folder, layer, "int8"), texts)
        np.testing.assert_allclose(np.concatenate(together), full, atol=0.12)
        assert np.array_equal(np.concatenate(together), full) == (layer == 0)
        assert np.array_equal(vectors(reduced, texts[1:2])[0], together[1])


def test_int8_refuses_layers_that_are_not_berts(tmp_path, bert):
    folder = shutil.copytree(bert, tmp_path / "model")
    transformers.AutoConfig.from_pretrained(folder, hidden_act="relu").save_pretrained(folder)
    for encoder in (folder, "elmo"):
        with pytest.raises(SettingsError, match='"int8" .*BERT.*Use "auto"'):
            load_encoder(encoder, "default", "int8")


def test_on_a_cpu_no_window_is_padded(bert, monkeypatch):
    from topolocate.models.encoders import transformer

    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    encoder, masks = transformer.Transformer(bert, "default", "auto"), []
    encoder.model.register_forward_pre_hook(
        lambda _, __, inputs: masks.append(inputs["attention_mask"].tolist()), with_kwargs=True
    )
    list(encoder.embed(["a b c", "a b c d", "d e f"]))
    assert masks == [[[1] * 6], [[1] * 5] * 2]


def test_a_shard_that_is_cut_short(tmp_path, bert):
    found, vectors = shard(tmp_path, bert), tmp_path / "vectors.f16"
    vectors.write_bytes(vectors.read_bytes()[:-2])
    with pytest.raises(InputError, match="vectors.f16: cut short.*--force embed"):
        found.read(found.first.argmax())


def test_elmo_embeds_words(tmp_path, data):
    found = shard(tmp_path, data / "elmo")
    words = [TEXTS[0][start:end] for start, end in found.read(0).offsets]
    assert words == ["Rain", "in", "Paris", ",", "Texas", "."]
    assert found.tokens.tolist() == [6, 1, 4, 1, 500]


def test_each_distinct_window_is_listed_once(tmp_path, bert):
    cut(tmp_path, [PARIS, replace(PARIS, id="b"), Document("c", "None here.", ())], bert)
    assert len(list(read_rows(tmp_path / "instances.parquet"))) == 4
    assert list(read_rows(tmp_path / "mention-0000.parquet")) == [{"text": "Paris"}]
    assert list(read_rows(tmp_path / "paragraph-0000.parquet")) == [{"text": PARIS.text}]


def test_labels_change_no_instance(tmp_path, bert):
    assert cut(tmp_path / "a", [PARIS], bert) == cut(tmp_path / "b", [PARIS.unlabelled()], bert)


def test_more_documents_leave_full_lists_as_they_were(tmp_path, bert, monkeypatch):
    monkeypatch.setattr(instances, "LIST_TOKENS", 50)
    documents = [replace(PARIS, id=str(n), text=f"{PARIS.text} {n}") for n in range(12)]
    before, after = cut(tmp_path / "a", documents[:7], bert), cut(tmp_path / "b", documents, bert)
    assert len(after) > len(before)
    for name in ("paragraph-0000.parquet", "paragraph-0001.parquet"):
        assert before[name] == after[name]


def test_hours_of_embedding_are_announced(tmp_path, bert, monkeypatch, caplog):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with caplog.at_level(logging.WARNING, "topolocate"):
        cut(tmp_path / "a", [PARIS], bert)
        assert "hours" not in caplog.text
        monkeypatch.setattr(estimate, "CORE_FLOPS", 10)
        cut(tmp_path / "b", [PARIS], bert)
    assert "hours on this CPU" in caplog.text


def test_the_batch_shrinks_when_gpu_memory_runs_out():
    sizes = []

    def forward(batch):
        sizes.append(len(batch))
        if len(batch) > 2:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return [index * 10 for index in batch]

    assert dict(run_sorted([5] * 8, 40, forward)) == {index: index * 10 for index in range(8)}
    assert sizes == [8, 4, 2, 2, 2, 2]


@pytest.mark.parametrize(
    ("error", "raised"), [(torch.OutOfMemoryError, ModelError), (RuntimeError, RuntimeError)]
)
def test_an_error_that_no_smaller_batch_mends_is_raised(error, raised):
    def forward(batch):
        raise error("no")

    with pytest.raises(raised):
        list(run_sorted([5] * 8, 40, forward))


def test_a_model_that_cannot_be_downloaded(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(ModelError, match='"nobody/nothing" cannot be downloaded.*a folder'):
        load_tokeniser("nobody/nothing")


def test_absent_elmo_weights_say_how_to_get_them(tmp_path):
    with pytest.raises(ModelError, match="fetch elmo"):
        load_tokeniser(str(tmp_path / "elmo"))


@pytest.mark.parametrize("name", ["config.json", "model.safetensors", "tokenizer.json"])
def test_an_encoder_folder_with_a_file_missing(tmp_path, bert, name):
    folder = shutil.copytree(bert, tmp_path / "bert", ignore=shutil.ignore_patterns(name))
    with pytest.raises(ModelError, match=str(folder)):
        load_encoder(folder, "default", "auto")


def test_a_layer_that_the_encoder_lacks(bert):
    with pytest.raises(SettingsError, match="layers 0 to 2"):
        load_encoder(bert, 3, "auto")


def test_the_encoder_stays_loaded_until_its_files_change(tmp_path, bert):
    folder = shutil.copytree(bert, tmp_path / "bert")
    first = load_encoder(folder, "default", "auto")
    assert load_encoder(folder, "default", "auto") is first
    (folder / "config.json").touch()
    assert load_encoder(folder, "default", "auto") is not first
