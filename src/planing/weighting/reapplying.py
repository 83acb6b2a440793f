"""Reading new events as a saved planer's own were read, unless the user says otherwise."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from planing.data.loading import IN_MEMORY, Request
from planing.data.sources import Part, adjusted, find_parts
from planing.runtime.errors import InputError, listing
from planing.weighting.fitted import FittedPlaner

Settings = Mapping[str, Any]


def as_fitted(planer: FittedPlaner, data: Any, request: Request) -> Request:
    is_reweighted = request.weight not in (None, planer.roles.get("weight"))
    roles: dict[str, Any] = {role: text for role, text in planer.roles.items() if getattr(request, role) is None}
    request = replace(request, define=planer.definitions, categorical=planer.categorical, **roles)
    stored = {
        name: {key: value for key, value in own.items() if not (key == "weight" and is_reweighted)}
        for name, own in planer.processes.items()
    }
    process = dict(request.process or {})
    parts = adjusted(find_parts(data, labelled=request.label is not None), process)
    for part in parts:
        is_alone = sum(other.class_name == part.class_name for other in parts) == 1
        given = {key: getattr(part.process, key) for key in ("weight", "where", "cross_section")}
        given = {key: value for key, value in given.items() if value is not None} | dict(process.get(part.name, {}))
        given |= {"scale": part.process.scale} if part.process.scale != 1 else {}
        if settings := _inherited(part, stored, is_set=bool(given), is_alone=is_alone) | given:
            process[part.name] = settings
        if isinstance(weight := settings.get("weight"), str) and weight == IN_MEMORY:
            raise InputError(
                f"the planer was fitted with event weights from an array; name those of {part.name} with --weight, "
                "or pass --weight 1 if there are none"
            )
    return replace(request, process=process)


def _inherited(part: Part, stored: Mapping[str, Settings], *, is_set: bool, is_alone: bool) -> dict[str, Any]:
    """Those of the process with its name, or else those that all the processes of its class share."""
    kin = {name: own for name, own in stored.items() if own.get("class") == part.class_name} or stored
    kin = {part.name: kin[part.name]} if part.name in kin else kin
    first, *others = [{key: value for key, value in own.items() if key != "class"} for own in kin.values()] or [{}]
    # Several new processes must not each claim the whole of one cross-section.
    if all(other == first for other in others) and (is_alone or part.name in kin or "cross_section" not in first):
        return first
    if is_set:
        return {}
    raise InputError(
        f"the planer was fitted on {listing(kin)}, with weights, selections or cross-sections of their own, and "
        f"{part.name} is none of those; join one process's files with a glob, or give its own settings, as in "
        f"--process '{part.name}; weight = EXPR'"
    )
