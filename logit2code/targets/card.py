"""`scorecard.csv`: the card as a table."""

import io

import polars as pl

from logit2code.model.core import Model, require_model
from logit2code.model.naming import number_text
from logit2code.model.scorecard import card_rows, scale_text
from logit2code.tables import write_csv
from logit2code.targets.export import Export

CARD_FILE = "scorecard.csv"


def to_card(model: Model) -> Export:
    """Export the printed scorecard as CSV. Its first line also says which way the points run.

    Args:
        model: A scorecard.
    """
    require_model(model)
    rows = [
        (row.input, row.bin, number_text(row.points), row.reason or scale_text(model))
        for row in card_rows(model)
    ]
    schema = dict.fromkeys(["input", "bin", "points", "reason"], pl.String)
    write_csv([pl.DataFrame(rows, schema, orient="row")], stream := io.BytesIO())
    return Export(model, "card", {CARD_FILE: stream.getvalue().decode()})
