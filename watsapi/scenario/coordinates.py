"""Read positions from a user's table: in degrees of latitude and longitude, or in metres."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from watsapi.errors import InputError
from watsapi.scenario.places import Place
from watsapi.tables import Table, read_table

Point = tuple[float, float]
_OTHER_NAMES = {"lat": "latitude", "lon": "longitude", "lng": "longitude", "long": "longitude"}
_OTHER_NAMES |= {"x_m": "x", "y_m": "y"}


def read_positions(
    path: Path, also: Sequence[str] = (), texts: Sequence[str] = (), aliases: Mapping[str, str] = {}
) -> tuple[Table, list[Point]]:
    """Return the table, and each row's position. Those in degrees are of the type `Place`."""
    names = {**_OTHER_NAMES, **aliases}
    try:
        table = read_table(path, [*Place._fields, *also], texts=texts, aliases=names)
    except InputError as error:
        if ": has no column" not in str(error):
            raise
        try:
            table = read_table(path, ["x", "y", *also], texts=texts, aliases=names)
        except InputError as other:
            hint = " In place of x and y, it may have latitude and longitude."
            raise InputError(f"{other}{hint * (': has no column' in str(other))}") from None
        return table, list(zip(table.numbers["x"], table.numbers["y"], strict=True))
    places = list(map(Place, table.numbers["latitude"], table.numbers["longitude"]))
    for row, place in enumerate(places):
        if abs(place.latitude) > 90 or abs(place.longitude) > 180:
            raise table.error(row, "is not on the Earth. Give degrees, or swap the columns.")
    return table, list(places)
