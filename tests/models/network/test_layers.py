"""The activation, the interpolation and the losses, against values worked out by hand."""

import math

import keras
import numpy as np
import pytest
from keras import ops

from topolocate.models.geo.geodesy import to_degrees, to_vectors
from topolocate.models.network import losses
from topolocate.models.network.architecture import Network
from topolocate.models.network.batches import pack
from topolocate.models.network.bilstm import PooledBiLSTM, penalised_tanh
from topolocate.models.network.cells import Cells
from topolocate.schemas.network import KINDS, NetworkSettings

# Paris, Rouen (112 km from it), Amiens (115 km) and Paris in Texas.
CELLS = Cells(
    np.array([16, 17, 32, 4096]),
    np.array([48.86, 49.44, 49.89, 33.66]),
    np.array([2.35, 1.10, 2.30, -95.56]),
)


def tensor(values):
    return ops.convert_to_tensor(np.array(values, "float32"))


def array(values):
    return ops.convert_to_numpy(values)


def test_penalised_tanh():
    # tanh(1) = (e² - 1) / (e² + 1) = 0.7615942, and tanh(2) = 0.9640276
    found = array(penalised_tanh(tensor([-2, -1, 0, 1, 2])))
    assert found == pytest.approx([-0.2410069, -0.1903985, 0, 0.7615942, 0.9640276], abs=1e-6)


def test_each_row_is_cubed_and_renormalised_by_itself():
    logits = tensor(np.log([[0.5, 0.3, 0.2], [0.8, 0.1, 0.1]]))
    # (0.125 × 10 + 0.027 × 20 + 0.008 × 40) / 0.16, and (5.12 + 0.02 + 0.04) / 0.514
    found = array(losses.interpolate(logits, tensor([[10], [20], [40]])))
    assert found[:, 0] == pytest.approx([13.1875, 10.077821], rel=1e-5)


def test_interpolation_crosses_the_antimeridian():
    point = losses.interpolate(tensor([[0, 0]]), tensor(to_vectors([0, 0], [178, -176])))
    assert to_degrees(array(point))[1] == pytest.approx([-179], abs=1e-3)


@pytest.mark.parametrize(
    ("a", "b", "degrees"),
    [
        ((0, 0), (90, 0), 90),
        ((0, 179.5), (0, -179.5), 1),
        ((60, 0), (60, 180), 60),
        ((45, 0), (45, 90), 60),  # cos d = sin² 45° + cos² 45° cos 90° = 1/2
        ((10, 20), (10.01, 20), 0.01),
        ((30, 40), (30, 40), 0),
        ((30, 40), (-30, -140), 180),
    ],
)
def test_great_circle_loss(a, b, degrees):
    found = losses.great_circle_km(tensor([to_vectors(*a)]), tensor([0.5 * to_vectors(*b)]))
    assert array(found) == pytest.approx([degrees * 111.19508], abs=0.02)


@pytest.mark.parametrize("predicted", [(1, 0, 0), (-1, 0, 0), (0, 0, 0)])
def test_great_circle_gradient_is_finite(predicted):
    start = keras.initializers.Constant(np.array([predicted], "float32"))
    model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(3, kernel_initializer=start)])
    model.compile("sgd", losses.great_circle_km, run_eagerly=True)
    model.train_on_batch(np.ones((1, 1)), np.array([[1.0, 0, 0]]))
    assert np.isfinite(model.get_weights()[0]).all()


def test_nodata_is_left_out_of_the_absolute_error():
    errors = losses.absolute_error(tensor([[1], [math.nan], [-2]]), tensor([[2], [50], [2]]))
    assert array(errors).mean() == pytest.approx(2.5)
    assert array(losses.absolute_error(tensor([[math.nan]]), tensor([[3]]))) == 0


def test_the_joint_loss_is_the_published_sum():
    cells = Cells(np.arange(3), np.zeros(3), np.array([0.0, 10, 20]))
    settings = NetworkSettings(units=2, levels=1, dropout=0, distance_weight=1, property_weight=7)
    network = Network(2, cells, settings, np.array([[1, math.nan, 4]]))
    network.heads[0].set_weights([np.zeros((2, 3)), np.zeros(3)])  # every cell is as likely
    targets = {
        "cell": np.array([0]),
        "point": to_vectors([0], [0]),
        "property_0": np.array([[0.5]]),
    }
    found = network.test_on_batch({"features": np.ones((1, 2))}, targets, return_dict=True)
    # The mean point is 10° away. The cell with no value is left out: (1 + 4) / 2 is 2 from 0.5.
    parts = {"cell_loss": math.log(3), "point_loss": 1111.9508, "property_0_loss": 2}
    assert found == pytest.approx(parts | {"loss": 109.8612 + 1111.9508 + 14}, rel=1e-5)


def windows(*lengths):
    rng = np.random.default_rng(0)
    return [rng.normal(size=(length, 6)).astype("float16") for length in lengths]


def test_the_bilstm_and_its_gradient_agree_with_the_stock_layer():
    tf = pytest.importorskip("tensorflow")
    if keras.backend.backend() != "tensorflow":
        pytest.skip("the gradients are taken with TensorFlow's tape")
    ours = PooledBiLSTM(6, 5, seed=0)
    # Large weights reach both branches of the activation, and carry gradients far back in time.
    ours.set_weights([3 * weight for weight in ours.get_weights()])
    lstm = keras.layers.LSTM(5, penalised_tanh, penalised_tanh, return_sequences=True)
    stock = keras.layers.Bidirectional(lstm)
    stock.build((None, None, 6))
    stock.set_weights(ours.get_weights())
    ragged, emphasis = windows(3, 9, 1), tensor(np.random.default_rng(1).normal(size=(3, 10)))
    with tf.GradientTape() as tape:
        expected = ops.concatenate([ops.max(stock(tensor([w])), axis=1) for w in ragged])
        loss = expected * emphasis

    # As in training: a graph in which the number of windows and their lengths are unknown.
    positions = tf.TensorSpec((None, None), "int32")

    @tf.function(input_signature=[tf.TensorSpec((None, 6), "float16"), positions, positions])
    def differentiate(*inputs):
        with tf.GradientTape() as tape:
            found = ours(*inputs)
            loss = found * emphasis
        return found, tape.gradient(loss, ours.weights)

    found, gradients = differentiate(*list(pack("mention", ragged, np.arange(3)).values())[:3])
    assert array(found) == pytest.approx(array(expected), abs=1e-5)
    assert len(gradients) == 6
    for own, automatic in zip(gradients, tape.gradient(loss, stock.weights), strict=True):
        assert np.abs(array(automatic)).max() > 0.01
        assert array(own) == pytest.approx(array(automatic), abs=1e-5)


def test_padding_changes_no_prediction():
    network = Network(6, CELLS, NetworkSettings(architecture="bilstm", units=4))

    def logits(ragged):
        inputs = {}
        for kind in KINDS:
            inputs |= pack(kind, ragged, np.arange(len(ragged)))
        return array(network(inputs)["cell"])

    short, long = windows(2, 15)
    together = logits([long, short])
    assert together[1] == pytest.approx(logits([short])[0], abs=1e-6)
    assert together[1] != pytest.approx(together[0], abs=1e-3)


def test_the_densest_region_beats_the_likeliest_cell():
    probabilities = np.array([[0.25, 0.2, 0.2, 0.35]])
    points, confidence = CELLS.decode(probabilities, "region")
    assert np.concatenate(to_degrees(points)) == pytest.approx([49.3, 2.0], abs=0.1)
    assert confidence == pytest.approx([0.65])


def test_confidence_is_the_mass_near_the_answer():
    _, confidence = CELLS.decode(np.array([[0.5, 0, 0, 0.5], [0.9, 0.02, 0, 0.08]]), "mean")
    assert confidence == pytest.approx([0, 0.92])  # the first mean is in the Atlantic


def test_neighbouring_cells_share_an_ancestor():
    assert [a.tolist() for a in CELLS.ancestors(3)] == [[0, 1, 2, 3], [0, 0, 1, 2], [0, 0, 0, 1]]


def test_a_batch_padded_for_compiling_reads_as_a_ragged_one(monkeypatch):
    rng = np.random.default_rng(0)
    windows = [rng.normal(size=(length, 6)).astype("float16") for length in (3, 11, 1)]
    window_of, layer, parts = np.array([0, 1, 1, 2, 0]), PooledBiLSTM(6, 4, 0), []
    for steps in (None, 20):
        monkeypatch.setattr("topolocate.models.network.bilstm.COMPILED", bool(steps))
        inputs = pack("k", windows, window_of, steps)
        parts.append(array(layer(inputs["k_tokens"], inputs["k_ahead"], inputs["k_back"])))
    assert (inputs["k_tokens"].shape, inputs["k_back"].shape) == ((50, 6), (5, 20))
    assert parts[1][window_of] == pytest.approx(parts[0][window_of], abs=1e-6)
