"""The flags of a scorecard."""

from collections.abc import Mapping
from typing import Annotated, Any, TypeAlias

import logit2code as l2c
from logit2code.cli.flag_groups import Group, flags_of, pairs

flag = flags_of("Scorecard")


def _collect(
    adverse: Annotated[str | None, flag("The bad class, which lowers the points.", "LABEL")] = None,
    cutoff: Annotated[
        float | None, flag("Predict the bad class below this total.", "POINTS")
    ] = None,
    points: Annotated[float | None, flag("The points at --odds (default 600).", "X")] = None,
    odds: Annotated[float | None, flag("The good:bad odds at --points (default 50).", "X")] = None,
    pdo: Annotated[float | None, flag("Points to double the odds (default 20).", "X")] = None,
    whole: Annotated[
        bool | None,
        flag("Round the points (default if all inputs are binned).", None, "--whole/--no-whole"),
    ] = None,
    reasons: Annotated[
        list[str] | None, flag("Your code and wording for a reason.", "INPUT=TEXT")
    ] = None,
    reason_count: Annotated[int | None, flag("Reasons for each case (default 4).", "N")] = None,
) -> dict[str, Any]:
    return {key: value for key, value in locals().items() if value is not None and value != []}


Carding: TypeAlias = Annotated[dict[str, Any], Group(_collect)]


def with_card(model: "l2c.Model", flags: Mapping[str, Any], data: Any = None) -> "l2c.Model":
    from logit2code.model.scorecard import unbinned_inputs
    from logit2code.tables.header import ColumnNames

    inputs = ColumnNames(list(model.by_name))
    texts = pairs("reasons", flags.get("reasons"))
    reasons = {inputs.find(name) if name in inputs else name: text for name, text in texts.items()}
    whole = model.card.is_whole if model.card else not unbinned_inputs(model)
    options = {"whole": whole, **flags, "reasons": reasons}
    return l2c.scorecard(model, data=data, **options)
