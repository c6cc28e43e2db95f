"""What `fetch` can download, and from where."""

import re
from dataclasses import dataclass, field
from typing import Any

from topolocate.schemas.errors import SettingsError


@dataclass(frozen=True)
class File:
    url: str
    target: str  # within the workspace
    sha256: str | None = None  # None where the publisher replaces the file, or none is known
    #: A pattern for the members to keep of a zip, whose group is each one's path in the folder
    #: `target`. Then `sha256` is of the kept files, listed in order as sha256sum lists them.
    members: str | None = None
    #: The `[rasters.<name>]` tables, less their `file`, that make properties of a raster.
    properties: dict[str, dict[str, Any]] = field(default_factory=dict)


@dataclass(frozen=True)
class Dataset:
    description: str
    files: tuple[File, ...] = ()
    parts: tuple[str, ...] = ()  # the names of the sources for which a group stands


_WOTR = "https://github.com/utcompling/WarOfTheRebellion/archive"
_EUPEG = (
    "https://raw.githubusercontent.com/geoai-lab/EUPEG/97d5b6c74887fa3e7ab515899b625fc586e7ba5f"
)
_GEONAMES = "https://download.geonames.org/export/dump"
_GEOFABRIK = "https://download.geofabrik.de"
_ETOPO = "https://www.ngdc.noaa.gov/mgg/global/relief/ETOPO2022/data/60s/60s_surface_elev_gtif"
_EARTHENV = "https://data.earthenv.org/consensus_landcover/with_DISCover"
_WIKIPEDIA = "https://dumps.wikimedia.org/enwiki/latest"
_ELMO = "https://s3-us-west-2.amazonaws.com/allennlp/models/elmo/2x4096_512_2048cnn_2xhighway"


def _one(
    description: str, url: str, target: str, sha256: str | None = None, **more: Any
) -> Dataset:
    return Dataset(description, (File(url, target, sha256, **more),))


def _geonames(description: str, table: str) -> Dataset:
    names = (table, "admin1CodesASCII.txt", "admin2Codes.txt", "countryInfo.txt")
    return Dataset(description, tuple(File(f"{_GEONAMES}/{n}", f"gazetteers/{n}") for n in names))


def _group(sources: dict[str, Dataset]) -> Dataset:
    return Dataset("All of " + ", ".join(sources), parts=tuple(sources))


_CORPORA = {
    "wotr": _one(
        "War of the Rebellion: 1,644 letters and reports of the American Civil War",
        f"{_WOTR}/3f086ce76c75bf99211ee77c6f8e9ec8b482ea2f.zip",
        "corpora/wotr",
        # Of the files, because GitHub does not promise that an archive's bytes stay the same.
        "3cd8a5dd1196d21d87776d1890f3e1e42d2d6713017a387d626685063364b617",
        members=r"[^/]+/Toponym/trconll-classicxml/((?:train|test)/\w[\w.-]*\.xml)",
    ),
    "lgl": _one(
        "Local-Global Lexicon: 588 articles of local news",
        f"{_EUPEG}/corpora/lgl.xml",
        "corpora/lgl.xml",
        "d251018853e8d0f7f8bf49ca6e042418a26f4718f85e1e5393a5b4ef9ae5f007",
    ),
    "trnews": _one(
        "TR-News: 118 articles of local and world news",
        f"{_EUPEG}/corpora/TR-News.xml",
        "corpora/trnews.xml",
        "a1b256661e16b51fa02e7d617dc131e01237dd252872cf13fe92b0d26f5823e5",
    ),
    "geovirus": _one(
        "GeoVirus: 229 news articles on disease outbreaks",
        f"{_EUPEG}/corpora/GeoVirus.xml",
        "corpora/geovirus.xml",
        "06a77cb97f8c36bed47717f49571cbe465d5d61a0995cafa8a5d798c8f47c986",
    ),
    "geowebnews": _one(
        "GeoWebNews: articles from news sites",
        f"{_EUPEG}/corpora/GWN.xml",
        "corpora/geowebnews.xml",
        "462774afea350db9e371a0f62fabea7ac9c3b806b4cc73aa20aebd1e34ddca31",
    ),
}

_RASTERS = {
    "elevation": _one(
        "NOAA's ETOPO 2022: elevation and sea depth at 2 km (466 MB)",
        f"{_ETOPO}/ETOPO_2022_v1_60s_N90W180_surface.tif",
        "rasters/etopo2022.tif",
        "9d27d4b8ea8e76977e2988bca667d7c8fa68b927355feffcddd6b4875a7fd08e",
        properties={"elevation": {"unit": "m"}},
    ),
    "vegetation": _one(
        "Global Map: tree cover and distance to water at 1 km (76 MB)",
        "https://github.com/globalmaps/gm_ve_v1/raw/refs/heads/master/gm_ve_v1.zip",
        "rasters/treecover.zip",
        # Percentages, but for 254, which is water, and 255.
        properties={
            "vegetation": {"nodata": [254, 255], "unit": "%"},
            "water_distance": {"classes": [254], "nodata": [255], "measure": "distance"},
        },
    ),
    "development": _one(
        "EarthEnv: the built-up share of land at 1 km (under 100 MB; non-commercial use)",
        f"{_EARTHENV}/consensus_full_class_9.tif",
        "rasters/builtup.tif",
        properties={"development": {"measure": "mean", "unit": "%"}},
    ),
}

SOURCES: dict[str, Dataset] = {
    **_CORPORA,
    "corpora": _group(_CORPORA),
    "geonames": _geonames("GeoNames: towns of over 500 people", "cities500.zip"),
    "geonames-all": _geonames("GeoNames: all 13 million places", "allCountries.zip"),
    **_RASTERS,
    "rasters": _group(_RASTERS),
    "wikipedia": Dataset(
        "The latest English Wikipedia and its coordinates (27 GB)",
        tuple(
            File(f"{_WIKIPEDIA}/enwiki-latest-{name}", f"wikipedia/enwiki-latest-{name}")
            for name in ("geo_tags.sql.gz", "pages-articles-multistream.xml.bz2")
        ),
    ),
    "elmo": Dataset(
        "AllenNLP's original ELMo, for paper-elmo (375 MB)",
        tuple(
            File(f"{_ELMO}/elmo_2x4096_512_2048cnn_2xhighway_{name}", f"elmo/{name}")
            for name in ("options.json", "weights.hdf5")
        ),
    ),
}


def _country(code: str) -> Dataset:
    if not re.fullmatch("[A-Z]{2}", code := code.upper()):
        raise SettingsError(
            f"geonames: takes countries' two-letter ISO codes, as in geonames:KE,NG, not {code!r}."
        )
    code = "GB" if code == "UK" else code
    files = (
        File(f"{_GEONAMES}/{code}.zip", f"gazetteers/geonames/{code}.zip"),
        File(f"{_GEONAMES}/alternatenames/{code}.zip", f"gazetteers/geonames/{code}-names.zip"),
    )
    return Dataset(f"GeoNames: all of {code}", files)


def _extract(region: str) -> Dataset:
    region = region.lower().removeprefix(_GEOFABRIK).strip("/")
    region = region.removesuffix(".html").removesuffix("-latest.osm.pbf")
    if not re.fullmatch(r"[a-z][a-z-]{0,60}(/[a-z][a-z-]{0,60}){0,3}", region):
        raise SettingsError(
            f"osm: takes a region's path at {_GEOFABRIK}, as in osm:europe/monaco, not {region!r}."
        )
    target = f"gazetteers/osm/{region.replace('/', '-')}.osm.pbf"
    return _one(f"OpenStreetMap: {region}", f"{_GEOFABRIK}/{region}-latest.osm.pbf", target)


def regional(name: str) -> list[Dataset]:
    """The sources of "geonames:KE,NG" or "osm:europe/monaco". Any other name has none."""
    publisher, colon, regions = name.partition(":")
    source = {"geonames": _country, "osm": _extract}.get(publisher.lower()) if colon else None
    return [source(region.strip()) for region in regions.strip(", ").split(",")] if source else []
