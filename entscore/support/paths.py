"""Where entscore keeps things between runs."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    chosen = os.environ.get("ENTSCORE_CACHE")
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("entscore")
