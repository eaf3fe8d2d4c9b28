"""Tables as `--json` and `to_dict` give them."""

import math
from typing import Any

import pandas as pd


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Return a table's rows for strict JSON, in which a missing number is null."""
    known = table.notna() & ~table.isin([math.inf, -math.inf])
    rows = table.astype(object).where(known, None).to_dict("records")
    return [{str(key): value for key, value in row.items()} for row in rows]
