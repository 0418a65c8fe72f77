"""entscore cache"""

from entscore.cli.options import new_app
from entscore.errors import InputError
from entscore.report.table import Table, printable, terminal_table

app = new_app("Inspect or empty the cache of neural scores.")


@app.command()
def info() -> None:
    """Show where the cache is, and how much it holds."""
    from entscore.support.cache import STORES, count_entries, store_path
    from entscore.support.paths import cache_folder

    rows = []
    for name in STORES:
        path = store_path(name)
        count, size = (count_entries(name), path.stat().st_size) if path.is_file() else (0, 0)
        rows.append([name, "unreadable" if count is None else f"{count:,}", f"{size / 1e6:,.1f}"])
    print(terminal_table(Table(["Store", "Entries", "MB"], rows, str(cache_folder()))), end="")


@app.command()
def clear() -> None:
    """Delete cached scores and encodings. Downloaded data and models stay."""
    from entscore.support.cache import STORES, store_path
    from entscore.support.paths import cache_folder

    for path in map(store_path, STORES):
        try:
            path.unlink(missing_ok=True)
            path.with_name(f"{path.name}-journal").unlink(missing_ok=True)
        except OSError as error:
            raise InputError(f"{path}: cannot delete it: {error.strerror}.") from error
    print(printable(f"Cleared the scores and encodings in {cache_folder()}"))
