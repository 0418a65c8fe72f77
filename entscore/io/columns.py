"""Which column holds which field."""

import re
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from typing import Any

from entscore.errors import InputError
from entscore.support.spelling import column_option
from entscore.support.text import quoted

_ALIASES = {
    "prediction": "ending generated_text generated_ending generated_endings new_ending output "
    "hypothesis predicted_ending pred generation predictions",
    "references": "reference edited_ending edited_endings refs ref",
    "story_id": "",
    "premise": "",
    "initial": "initials",
    "counterfactual": "",
    "context": "contexts",
    "original_ending": "original_endings",
    "system": "system_name",
    "used_judge": "",
    "candidates": "",
    "logprobs": "",
    "ratings": "annotations preferences",
    "prediction_a": "ending_a",
    "prediction_b": "ending_b",
}
# These names mean many things, so they count only where no other column claims the field.
_LAST_RESORTS = {
    "id": "story_id",
    "model": "system",
    "seed": "run",
    "run": "run",
    "sample": "sample",
}
DELIMITERS = ",;\t|"
_NUMBERED_REFERENCE = re.compile(r"(reference|ref|editedending)s?(?:\d+|[a-e])")


@lru_cache(maxsize=4096)
def simplify(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


_FIELD_BY_NAME = {
    simplify(name): field for field, names in _ALIASES.items() for name in [field, *names.split()]
}


class Columns:
    """Finds fields by their usual names, or by the names that the user chose."""

    def __init__(self, chosen: Mapping[str, str] | None = None, group: str | None = None) -> None:
        # The column that scores are sliced by, which may hold a field too.
        self.group = group
        self._as_given = dict(chosen or {})
        self._chosen: dict[str, str] = {}
        for field, name in self._as_given.items():
            if field not in ("run", "sample") and simplify(field) not in _FIELD_BY_NAME:
                raise InputError(
                    f"{column_option(field, name)}: no field {quoted(field)}. "
                    f"Use {', '.join(_ALIASES)}, run, sample."
                )
            self._chosen[_FIELD_BY_NAME.get(simplify(field), field)] = name
        self.unused = {field for field, name in self._chosen.items() if name}
        self._known = {*_FIELD_BY_NAME, *map(simplify, self._chosen.values())} - {""}
        self._layouts: dict[tuple[str, ...], dict[str, list[str]]] = {}

    def for_data(self) -> "Columns":
        """The same choices for a file of stories. One that is used there counts as used."""
        given = {field: name for field, name in self._as_given.items() if name}
        columns = Columns({**given, "prediction": ""}, self.group)
        columns.unused = self.unused
        return columns

    def count_known(self, cells: Iterable[Any], *, vague: bool = True) -> int:
        """How many cells are column names. "Ending." is none, nor is an unsplit ";ending"."""
        known = {*self._known, *_LAST_RESORTS} if vague else self._known
        texts = (cell for cell in cells if isinstance(cell, str) and len(cell) < 100)
        names = (text.strip() for text in texts if text == text.strip(DELIMITERS))
        return sum(simplify(name) in known and name[-1] not in ".!?:" for name in names)

    def field_of(self, name: str) -> str:
        """The field that a column of this name may hold, if any."""
        simple = simplify(name)
        chosen = (f for f, wanted in self._chosen.items() if wanted and simplify(wanted) == simple)
        usual = "references" if _is_numbered(name) else _FIELD_BY_NAME.get(simple)
        return next(chosen, usual or _LAST_RESORTS.get(simple, ""))

    def was_chosen(self, field: str) -> bool:
        return field in self._chosen

    def paths_into(self, names: Collection[str]) -> list[str]:
        """The chosen names that are dotted paths into one of these columns."""
        paths = (path for path in self._chosen.values() if "." in path and path not in names)
        return [path for path in paths if path.partition(".")[0] in names]

    def holds_one_reference(self, name: str) -> bool:
        """`edited_ending: [s3, s4, s5]` is one reference; `references: [a, b, c]` is three.

        A column of an unknown name goes by the word that `--column` used for it.
        """
        if _is_numbered(name):
            return True
        word = simplify(name)
        if word not in _FIELD_BY_NAME:
            word = next(simplify(f) for f, n in self._as_given.items() if simplify(n) == word)
        return not word.endswith("s")

    def layout(self, names: Iterable[str], place: str) -> dict[str, list[str]]:
        """The columns of each field present. Only references and runs can have several."""
        names = tuple(names)
        if names not in self._layouts:
            self._layouts[names] = self._match(names, place)
        return self._layouts[names]

    def check_all_used(self) -> None:
        for field in sorted(self.unused):
            raise InputError(
                f"{column_option(field, self._chosen[field])}: no column has that name. "
                f"There are: {self.names_seen()}."
            )

    def names_seen(self) -> str:
        return list_names(name for names in self._layouts for name in names)

    def _match(self, names: tuple[str, ...], place: str) -> dict[str, list[str]]:
        layout: dict[str, list[str]] = {}
        for field, wanted in self._chosen.items():
            exact = [name for name in names if name == wanted]
            layout[field] = exact or [
                n for n in names if wanted and simplify(n) == simplify(wanted)
            ]
        settled = {field for field, found in layout.items() if found or not self._chosen[field]}
        self.unused -= {field for field, found in layout.items() if found}
        taken = {name for found in layout.values() for name in found}
        free = [name for name in names if name not in taken]
        for name in free:
            simple = simplify(name)
            field = "references" if _is_numbered(name) else _FIELD_BY_NAME.get(simple, "")
            if field and field not in settled:
                layout.setdefault(field, []).append(name)
        for name in free:
            field = _LAST_RESORTS.get(simplify(name), "")
            if field and field not in settled and (field == "run" or not layout.get(field)):
                layout.setdefault(field, []).append(name)
        for field, found in layout.items():
            if len(found) > 1 and field != "run" and not _are_a_series(found):
                raise InputError(
                    f"{place}: both {quoted(found[0])} and {quoted(found[1])} could be the "
                    f"{field}. Choose with {column_option(field)}."
                )
        return {field: found for field, found in layout.items() if found}


def list_names(names: Iterable[str]) -> str:
    return ", ".join(quoted(name, 40) for name in list(dict.fromkeys(names))[:20]) or "none"


def _are_a_series(names: list[str]) -> bool:
    """Numbered or lettered references, whose first may go without: `reference`, `reference_2`."""
    numbered = [_NUMBERED_REFERENCE.fullmatch(simplify(name)) for name in names]
    bare = [simplify(name) for name, match in zip(names, numbered, strict=True) if not match]
    return not bare or (len(bare) == 1 and bare[0] in {match[1] for match in numbered if match})


def _is_numbered(name: str) -> bool:
    # A letter counts only when it is set apart: reference_d, and not "referenced".
    is_set_apart = re.search(r"(?:\d|[\W_][A-Za-z]|[a-z][A-Z])\W*$", name)
    return bool(is_set_apart and _NUMBERED_REFERENCE.fullmatch(simplify(name)))
