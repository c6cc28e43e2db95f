"""Boundary files, and the polygon that holds an answer."""

import gzip
import json
import random
import zipfile
from pathlib import Path

import numpy as np
import pyogrio.raw
import pytest
import shapely
from pyproj import Transformer

from topolocate.schemas.errors import InputError
from topolocate.schemas.records import Prediction
from topolocate.tasks.gazetteers.polygons import Polygons

BOUNDARIES = Path(__file__).parents[4] / "shared/data/places/boundaries"
WEST, EAST = shapely.box(16, 48, 16.5, 48.5), shapely.box(16.5, 48, 17, 48.5)


def geojson(path, *features):
    listed = [
        {"type": "Feature", "properties": row, "geometry": shape and shape.__geo_interface__}
        for row, shape in features
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": listed}))
    return path


def write(path, shapes, names, crs="EPSG:4326", **options):
    to = Transformer.from_crs("EPSG:4326", crs, always_xy=True)
    shapes = shapely.transform(shapes, lambda xy: np.c_[to.transform(*xy.T)])
    values = [np.array(names, object)]
    pyogrio.raw.write(
        path, shapely.to_wkb(shapes), values, ["name"], crs=crs, geometry_type="Polygon", **options
    )
    return path


def at(lat, lon, radius=1.0, **more):
    return Prediction("", 0, 1, "x", lat, lon, radius_km=radius, **more)


def test_an_answer_gets_the_smallest_polygon_that_is_as_large_as_it(tmp_path):
    whole = shapely.box(15, 47, 18, 50)
    rows = ({"name": "All"}, whole), ({"name": "West"}, WEST), ({"name": "Lost"}, None)
    polygons = Polygons.read(geojson(tmp_path / "a.json", *rows))
    answers = [
        at(48.2, 16.2),
        at(48.2, 16.2, 80),
        at(48.2, 16.2, 300),
        at(10, 10),
        at(None, None),
        at(48.2, 16.2, method="context"),
        at(48.2, 16.2, 40, feature="ADM2", place_name="West"),
        at(48.2, 16.2, 40, feature="ADM1", place_name="West"),
    ]
    assert polygons.names == ["All", "West"]
    assert polygons.holding(answers) == [1, 0, None, None, None, None, 1, 0]
    assert polygons.holding([]) == []


@pytest.mark.parametrize("name", ["a.shp", "a.gpkg", "a.fgb", "a.geojson"])
@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:31256"])
def test_any_format_and_projection_give_the_same_polygons(tmp_path, name, crs):
    polygons = Polygons.read(write(tmp_path / name, [WEST, EAST], ["Währing", "East"], crs))
    rng = random.Random(0)
    points = [(rng.uniform(48.01, 48.49), 16.5 + rng.uniform(0.01, 0.49) * s) for s in (-1, 1) * 20]
    found = polygons.holding([at(*point) for point in points])
    assert [polygons.names[polygon] for polygon in found] == ["Währing", "East"] * 20
    assert polygons.radius_km == pytest.approx(25.6, abs=0.1)


def test_a_shapefile_is_read_by_any_of_its_parts_in_its_declared_encoding(tmp_path):
    write(tmp_path / "a.shp", [WEST], ["Währing"], encoding="ISO-8859-1")
    (tmp_path / "a.cpg").unlink()
    with pytest.raises(InputError, match="not UTF-8.*cpg"):
        Polygons.read(tmp_path / "a.shp")
    (tmp_path / "a.cst").write_text("ISO-8859-1")
    assert Polygons.read(tmp_path / "a.dbf").names == ["Währing"]


def test_the_finest_layer_of_an_archive_is_used(tmp_path):
    write(tmp_path / "adm1.shp", [WEST | EAST], ["All"])
    write(tmp_path / "adm2.shp", [WEST, EAST], ["West", "East"])
    parts = list(tmp_path.iterdir())
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for part in parts:
            archive.write(part, part.name)
    assert Polygons.read(tmp_path / "all.zip").names == ["West", "East"]


def test_polygons_past_the_antimeridian_or_crossing_themselves_are_read(tmp_path):
    bow = shapely.Polygon([(0, 0), (2, 2), (2, 0), (0, 2)])
    plain = geojson(tmp_path / "a.json", ({}, shapely.box(179, -18, 182, -16)), ({}, bow))
    (tmp_path / "a.json.gz").write_bytes(gzip.compress(plain.read_bytes()))
    polygons = Polygons.read(tmp_path / "a.json.gz")
    assert polygons.holding([at(-17, -179), at(1, 0.2), at(0.2, 1)]) == [0, 1, None]
    assert polygons.lon[0] == pytest.approx(-179.5)


def test_outlines_are_small_and_close(tmp_path):
    circle = shapely.Point(16, 48).buffer(0.1, quad_segs=2000)
    [outline] = Polygons.read(geojson(tmp_path / "a.json", ({}, circle))).outlines()
    assert len(outline["coordinates"][0]) < 100
    assert shapely.geometry.shape(outline).area == pytest.approx(circle.area, rel=0.02)


def test_a_file_that_cannot_be_used_says_why(tmp_path):
    write(tmp_path / "a.shp", [WEST], ["West"], "EPSG:31256")
    (tmp_path / "a.prj").unlink()
    with pytest.raises(InputError, match=r"a.shp: .*not degrees.*\.prj"):
        Polygons.read(tmp_path / "a.shp")
    with pytest.raises(InputError, match="b.json: holds no polygons"):
        Polygons.read(geojson(tmp_path / "b.json", ({}, shapely.Point(1, 2))))
    cut = geojson(tmp_path / "c.json", ({}, WEST))
    cut.write_text(cut.read_text()[:-20])
    with pytest.raises(InputError, match="c.json: cannot be read"):
        Polygons.read(cut)
    with pytest.raises(InputError, match="d.json: No such file"):
        Polygons.read(tmp_path / "d.json")


@pytest.mark.skipif(not BOUNDARIES.exists(), reason="needs the real boundary files")
@pytest.mark.parametrize(
    "file, count, point, name",
    [
        ("vienna", 23, (48.1917, 16.3808), "Landstraße"),
        ("somalia/Som_Admbnda_Adm2_UNDP.shp", 74, (3.1138, 43.6498), "Baydhaba"),
        ("ssd_admbnda_adm2_imwg_nbs_20180817.zip", 79, (4.85, 31.58), "Juba"),
        ("cm_admin2_geoboundaries.geojson", 60, (3.87, 11.52), "Mfoundi"),
        ("PKS_postinumeroalueet_2023_manner_shp.zip", 172, (60.1841, 24.9493), "Kallio"),
    ],
)
def test_real_boundary_files(file, count, point, name):
    polygons = Polygons.read(BOUNDARIES / file)
    [found] = polygons.holding([at(*point, 0.1)])
    assert (len(polygons), polygons.names[found]) == (count, name)
