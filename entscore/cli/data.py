"""entscore data"""

from typing import Annotated

import typer

from entscore.cli.options import new_app
from entscore.report.table import Table, printable, terminal_table

app = new_app("Fetch and list the published data.")


@app.command()
def pull(
    names: Annotated[
        list[str] | None, typer.Argument(help="Names from `data list`. Default: test and dev.")
    ] = None,
) -> None:
    """Download files into the cache, and check them."""
    from entscore.io import data, downloads

    for name in names or ["test", "dev"]:
        path = data.WHATIF_FILE if name == data.WHATIF else downloads.pull(name)
        print(printable(f"{name}: {path}"))


@app.command("list")
def list_files() -> None:
    """Show each file, and where it is."""
    from entscore.io import data, downloads

    rows = [
        [name, file.filename, str(downloads.local_copy(name) or "not downloaded")]
        for name, file in downloads.FILES.items()
    ]
    rows.append([data.WHATIF, data.WHATIF_FILE.name, str(data.WHATIF_FILE)])
    print(terminal_table(Table(["Name", "File", "Where"], rows, labels=3)), end="")
