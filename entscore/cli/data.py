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
    from entscore.io import downloads

    for name in names or ["test", "dev"]:
        print(printable(f"{name}: {downloads.pull(name)}"))


@app.command("list")
def list_files() -> None:
    """Show each file, and where it is."""
    from entscore.io import downloads

    rows = [
        [name, file.filename, str(downloads.local_copy(name) or "not downloaded")]
        for name, file in downloads.FILES.items()
    ]
    print(terminal_table(Table(["Name", "File", "Where"], rows, labels=3)), end="")
