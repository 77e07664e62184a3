"""The scorecard as a CSV table."""

import io

from logit2code.model.core import Model
from logit2code.model.naming import number_text
from logit2code.model.scorecard import card_rows

CARD_HEADER = "input,bin,points,reason"


def card_csv(model: Model) -> bytes:
    import polars as pl

    from logit2code.tables import write_csv

    rows = [(r.input, r.bin, number_text(r.points), r.reason or None) for r in card_rows(model)]
    schema = dict.fromkeys(CARD_HEADER.split(","), pl.String)
    write_csv([pl.DataFrame(rows, schema, orient="row")], stream := io.BytesIO())
    return stream.getvalue()
