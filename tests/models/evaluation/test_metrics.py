import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from topolocate.models.evaluation.metrics import calibration_error, score
from topolocate.models.geo import geodesy, grid

points = st.tuples(st.floats(-90, 90), st.floats(-180, 180))


def test_metrics_of_five_errors():
    scores = score([1000, 0, 161, 20039, 10], list("abcde"))
    assert scores["auc"] == pytest.approx(0.48829, abs=1e-5)
    assert (scores["n"], scores["median_km"], scores["accuracy_161"]) == (5, 161, 60)
    assert scores["mean_km"] == 4242


def test_no_errors_give_no_metrics():
    assert score([], [])["accuracy_161"] is None


def test_intervals_resample_documents_not_toponyms():
    errors = [0] * 50 + [5000] * 50
    two_documents = score(errors, ["a"] * 50 + ["b"] * 50)["intervals"]["accuracy_161"]
    many_documents = score(errors, [str(i) for i in range(100)])["intervals"]["accuracy_161"]
    assert two_documents == [0, 100]
    assert many_documents == pytest.approx([40, 60], abs=2)


def test_calibration_error_weighs_each_bin():
    # 0.95 stated and half right (gap 0.45, two rows); 0.2 stated and none right (one row).
    found = calibration_error([0.95, 0.95, 0.2, math.nan], [True, False, False, True])
    assert found == pytest.approx((2 * 0.45 + 0.2) / 3)
    assert calibration_error([math.nan], [0]) is None


def test_a_degree_of_the_equator_on_wgs84():
    assert geodesy.geodesic_km((0, 179.5), (0, -179.5)) == pytest.approx(6378.137 * math.pi / 180)


@given(points, points)
def test_the_sphere_is_within_a_percent_of_the_ellipsoid(a, b):
    sphere = geodesy.great_circle_km(geodesy.to_vectors(*a), geodesy.to_vectors(*b))
    assert sphere == pytest.approx(geodesy.geodesic_km(a, b), rel=0.01, abs=1e-6)


@given(points)
def test_degrees_survive_the_trip_through_a_vector(point):
    back = geodesy.to_degrees(geodesy.to_vectors(*point))
    assert geodesy.geodesic_km(point, back) < 1e-6


@given(points)
def test_a_point_lies_near_its_cells_centre_and_in_its_parent(point):
    cell = grid.cells_of(*point, 256)
    assert geodesy.geodesic_km(point, grid.centroids(cell, 256)) < 27
    assert grid.cells_of(*grid.centroids(cell, 256), 128) == np.int64(cell) // 4
