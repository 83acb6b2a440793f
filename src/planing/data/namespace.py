"""What a table's columns add up to: four-vectors, collections, and the arrays that a collection's objects have."""

from functools import cached_property

from planing.data.aliases import short_names
from planing.data.fourvectors import FourVectors, nameable_four_vectors, vector_name
from planing.data.tables import Table


class Namespace:
    def __init__(self, table: Table) -> None:
        self._table = table

    @cached_property
    def four_vectors(self) -> FourVectors:
        return nameable_four_vectors(self._table.names)

    @cached_property
    def columns(self) -> dict[str, str]:
        """The column that each stored or short name means."""
        short = {name: column for column, name in short_names(self._table.names).items()}
        return short | {name: name for name in self._table.names}

    def fields(self, owner: str) -> dict[str, str]:
        """The columns that begin with this name, by the rest of theirs."""
        starts, pairs = (f"{owner}.", f"{owner}_"), self.columns.items()
        return {name[len(start) :]: column for start in starts for name, column in pairs if name.startswith(start)}

    def first_list(self, name: str) -> str | None:
        """If `name` is a collection, one of its columns."""
        members = (self.four_vectors.get(name) or self.fields(name)).values()
        return next((column for column in members if self._table.shape(column) == "list"), None)

    def inner_vector(self, owner: str, member: str) -> str | None:
        """The name of a four-vector that an object has, such as a jet's SoftDroppedJet."""
        name = vector_name(f"{owner}_{member}")
        return name if name in self.four_vectors else None

    def is_array(self, owner: str, member: str) -> bool:
        """Whether it has a column for each cell, as `Jet.Tau[0]` and `Jet.Tau[1]`."""
        return vector_name(f"{owner}_{member}") in self._arrays

    @cached_property
    def _arrays(self) -> set[str]:
        return {vector_name(name.partition("[")[0]) for name in self._table.names if "[" in name}
