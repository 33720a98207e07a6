"""Remembers the values that edits replaced, so that changing a field back loses nothing."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from psdcore import Scenario, ScenarioError, sourced_values, value_at


class Lineage:
    def __init__(self, first: Scenario) -> None:
        self.latest = self._first = first
        self._displaced: dict[tuple[str, str], Any] = {}
        self._as_chosen: dict[str, Any] = {}

    def changed(self, changes: Mapping[str, Any]) -> Scenario:
        """Apply changes to `latest`, and return it. A field that regains its first value regains its source too."""
        before, after = self.latest, self.latest.with_changes(changes)
        for owner in _owners(changes):
            if kind := value_at(before, f"{owner}.kind"):
                self._displaced[owner, kind] = value_at(before, owner)
                self._as_chosen[owner] = value_at(after, owner)
        # Removing an item of a list renumbers the rest, so the remembered paths no longer hold.
        renumbered = any(
            path[-1:].isdecimal() and isinstance(value, str | None) and value in (None, "none")
            for path, value in changes.items()
        )
        if renumbered:
            self._displaced, self._as_chosen = {}, {}
        if renumbered or any(path.startswith("sources") for path in changes):
            self._first = after
        first = self._first
        sources = tuple(
            each for each in first.sources if sourced_values(first, each.field) == sourced_values(after, each.field)
        )
        self.latest = after if sources == after.sources else after.model_copy(update={"sources": sources})
        return self.latest

    def remembered(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        """Changes that restore each new kind's last values, or for a noise model those of its closest equivalent."""
        more: dict[str, Any] = {}
        for owner in _owners(changes):
            kind, present = changes[f"{owner}.kind"], value_at(self.latest, owner)
            matches = {
                ("noise", value_at(rival, "kind")): rival for rival in self.latest.noise.approximations().values()
            }
            earlier = (matches | self._displaced).get((owner, kind)) if isinstance(kind, str) else None
            if earlier is None or present is None:
                continue
            # Once the present kind has been edited, the fields that both kinds have keep their present values.
            shared = () if present == self._as_chosen.get(owner) else type(present).model_fields
            own = {f"{owner}.{key}": getattr(earlier, key) for key in type(earlier).model_fields if key not in shared}
            with suppress(ScenarioError):
                self.latest.with_changes({**own, **changes})
                more |= own
        return more


def _owners(changes: Mapping[str, Any]) -> list[str]:
    return [path.removesuffix(".kind") for path in changes if path.endswith(".kind")]
