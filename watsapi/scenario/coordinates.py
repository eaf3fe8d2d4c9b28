"""Read positions from a user's table: in degrees of latitude and longitude, or in metres."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from watsapi.errors import InputError, MissingColumnError
from watsapi.file_reports import FileReport
from watsapi.scenario.places import Place
from watsapi.tables.reading import Table, read_table

Point = tuple[float, float]
_OTHER_NAMES = {"lat": "latitude", "lon": "longitude", "lng": "longitude", "long": "longitude"}
_OTHER_NAMES |= {"x_m": "x", "y_m": "y"}
# These columns cannot change a result: an address, a height, and what follows from the positions.
# The last two are those of the EUA data set.
_HARMLESS = (
    "address|street|suburb|city|state|region|country|post_?code|zip|ip|operator"
    "|z|ele|elevation|alt|altitude|height|accuracy|speed|heading|bearing|angle"
    "|site_precision|hcis_l2"
)


def read_positions(
    path: Path, also: Sequence[str] = (), texts: Sequence[str] = (), aliases: Mapping[str, str] = {}
) -> tuple[Table, list[Point]]:
    """Return the table, and each row's position. Those in degrees are of the type `Place`.

    The table must `also` have some columns, which are kept as text like the `texts`.
    """

    def read(columns: Sequence[str]) -> Table:
        names = {**_OTHER_NAMES, **aliases}
        return read_table(
            path, columns, texts=[*also, *texts], aliases=names, named=also, harmless=_HARMLESS
        )

    try:
        table = read(Place._fields)
    except MissingColumnError:
        try:
            table = read(["x", "y"])
        except MissingColumnError as error:
            hint = "In place of x and y, it may have latitude and longitude."
            raise InputError(f"{error} {hint}") from None
        points = list(zip(table.numbers["x"], table.numbers["y"], strict=True))
        if look_like_degrees(points):
            table.report.assume(
                "x and y are read as metres, but look like degrees. If they are, name the columns "
                "longitude and latitude."
            )
        return table, points
    places = list(map(Place, table.numbers["latitude"], table.numbers["longitude"]))
    is_off = (abs(place.latitude) > 90 or abs(place.longitude) > 180 for place in places)
    table.refuse(is_off, "is not on the Earth. Give degrees, or swap the columns.")
    return table, list(places)


def read_sites(path: Path) -> tuple[list[Point], FileReport]:
    table, points = read_positions(path)
    return points, table.report


def look_like_degrees(points: Sequence[Point]) -> bool:
    """Tell whether x and y lie on the globe, within a degree, and are finer than a millimetre."""
    xs, ys = zip(*points, strict=True) if points else ((), ())
    is_fine = any(round(value, 3) != value for value in (*xs, *ys))
    is_on_earth = is_fine and max(map(abs, xs)) <= 180 and max(map(abs, ys)) <= 90
    return is_on_earth and max(xs) - min(xs) < 1 and max(ys) - min(ys) < 1
