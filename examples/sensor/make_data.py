"""Writes readings.csv: made-up counts from a pump's three 10-bit analogue inputs."""

from pathlib import Path

import numpy as np
import polars as pl

rng = np.random.default_rng(0)
wear = rng.normal(size=600)
readings = {
    "vibration": 380 + 70 * wear + rng.normal(0, 45, 600),
    "temperature": 540 + 35 * wear + rng.normal(0, 40, 600),
    "current": 610 - 25 * wear + rng.normal(0, 30, 600),
}
table = pl.DataFrame({name: values.round().astype(int) for name, values in readings.items()})
failed = 2.2 * wear - 1.5 + rng.logistic(size=600) > 0
table.with_columns(state=np.where(failed, "worn", "sound")).write_csv(
    Path(__file__).with_name("readings.csv")
)
