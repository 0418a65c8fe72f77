"""The recipes that come with the package."""

import os
from pathlib import Path

from entscore.errors import InputError

_IN_WHEEL = Path(__file__).parent / "recipes"
_IN_CHECKOUT = Path(__file__).parents[2] / "training"


def shipped_recipes() -> dict[str, Path]:
    folder = _IN_WHEEL if _IN_WHEEL.is_dir() else _IN_CHECKOUT
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def find_recipe(name: str) -> Path:
    """A file comes before a shipped recipe of the same name. A folder does not: it may be a run."""
    if os.path.exists(name) and not os.path.isdir(name):
        return Path(name)
    shipped = shipped_recipes()
    if name not in shipped:
        raise InputError(
            f"{name}: cannot read the recipe: no such file. Give a TOML file, or one of the "
            f"shipped recipes: {', '.join(sorted(shipped))}."
        )
    return shipped[name]
