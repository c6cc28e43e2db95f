"""The polygons of a user's boundary file, and which of them holds each answer."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from topolocate.models.text.keys import normalise
from topolocate.schemas.errors import InputError, needs
from topolocate.schemas.records import Prediction
from topolocate.tasks.engine.progress import log
from topolocate.tasks.gazetteers.layers import (
    FORMATS,
    GisLayer,
    areas_km2,
    central_points,
    driver_of,
    read_layers,
    shapefile_of,
)
from topolocate.tasks.io.archives import walk

#: Two sources measure the same district differently, by up to about this factor in radius.
_TOLERANCE = 1.25
#: A town's radius is worked out from its people, and a dense city is this much narrower.
_DENSEST = 3
#: Outlines are drawn to this share of a typical polygon's width.
_DETAIL = 0.005


class Polygons:
    """A polygon is its position in the file, from 0."""

    def __init__(self, layer: GisLayer) -> None:
        import shapely

        kept = shapely.area(layer.shapes) > 0
        self._shapes = layer.shapes[kept]
        self._tree = shapely.STRtree(self._shapes)
        #: The file's own columns, with a row for each polygon.
        self.columns = layer.columns.filter(kept)
        #: A point inside each polygon, and the radius of a circle of its area.
        self.lat, self.lon = central_points(self._shapes)
        self.radius_km = np.sqrt(areas_km2(self._shapes) / np.pi)
        column, _ = layer.name_column()
        names = self.columns[column].to_pylist() if column else [None] * len(self)
        #: What to call each: its name, or else its number from 1.
        self.names = [name or str(number) for number, name in enumerate(names, 1)]

    @classmethod
    def read(cls, path: Path) -> "Polygons":
        """From a file, folder or archive. Of several layers, the one with most polygons is read."""
        with needs("--areas", "areas"):
            import shapely

        files = walk(shapefile_of(path) or path)
        layers = [layer for file in files if driver_of(file) for layer in read_layers(file)]
        counts = [int(np.sum(shapely.area(layer.shapes) > 0)) for layer in layers]
        if not any(counts):
            raise InputError(f"{path}: holds no polygons. Give boundaries as {FORMATS}.")
        finest = layers[np.argmax(counts)]
        if np.count_nonzero(counts) > 1:
            log.warning("%s has several layers. The finest is used: %s.", path, finest.name)
        return cls(finest)

    def __len__(self) -> int:
        return len(self._shapes)

    def _around(self, lat: ArrayLike, lon: ArrayLike) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Pairs of a point and a polygon that it is in, the smallest polygons first."""
        import shapely

        y, x = np.asarray(lat, float), np.asarray(lon, float)
        known = np.flatnonzero(np.isfinite(y + x))
        # Files of the Pacific count longitudes on past 180.
        points = np.concatenate(
            [shapely.points(x[known] + turn, y[known]) for turn in (0, 360, -360)]
        )
        at, polygons = self._tree.query(points)
        shapely.prepare(self._shapes)
        inside = shapely.intersects(self._shapes[polygons], points[at])
        at, polygons = np.tile(known, 3)[at[inside]], polygons[inside]
        order = np.lexsort((polygons, self.radius_km[polygons]))
        return at[order], polygons[order]

    def holding(self, answers: Sequence[Prediction]) -> list[int | None]:
        """For each answer, the smallest polygon that holds its point and is no smaller than it.

        An estimated point is in none.
        """
        lat = [None if answer.method == "context" else answer.lat for answer in answers]
        found: list[int | None] = [None] * len(answers)
        points, polygons = self._around(np.array(lat), np.array([a.lon for a in answers]))
        for at, polygon in zip(points.tolist(), polygons.tolist(), strict=True):
            if found[at] is None and self._fits(answers[at], polygon):
                found[at] = polygon
        return found

    def _fits(self, answer: Prediction, polygon: int) -> bool:
        radius = answer.radius_km or 0
        if answer.kind in ("capital", "ppl"):
            radius /= _DENSEST
        if radius <= _TOLERANCE * self.radius_km[polygon]:
            return True
        # The size of many districts is only what is typical of their level.
        district = answer.feature in ("ADM2", "ADM3", "ADM4", "ADMD", "PPLX")
        name = normalise(self.names[polygon])
        return district and name in (normalise(answer.place_name or ""), normalise(answer.text))

    def outlines(self, *, simplified: bool = True) -> list[dict[str, Any]]:
        """Each polygon as a GeoJSON geometry, by default simplified for a map."""
        import shapely

        shapes = self._shapes
        if simplified:
            step = _DETAIL * float(np.median(np.sqrt(shapely.area(shapes))))
            digits = 1 - int(np.floor(np.log10(step)))
            shapes = shapely.transform(shapely.simplify(shapes, step), lambda p: p.round(digits))
        return [shape.__geo_interface__ for shape in shapely.orient_polygons(shapes)]
