"""The example queries that are installed with the package."""

from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).parents[1] / "warehouse" / "queries"


@dataclass(frozen=True)
class ExampleQuery:
    name: str
    text: str

    @property
    def summary(self) -> str:
        """Return the first sentence of the comment that opens it."""
        comment = " ".join(line[3:] for line in self.text.splitlines() if line.startswith("-- "))
        return f"{comment.partition('. ')[0].rstrip('.')}."


def example_queries() -> dict[str, ExampleQuery]:
    """Return the example queries by name."""
    files = sorted(FOLDER.glob("*.sql"))
    return {file.stem: ExampleQuery(file.stem, file.read_text(encoding="utf-8")) for file in files}


def example_named(typed: str) -> ExampleQuery | None:
    """Return the example that is meant by NAME, NAME.sql or warehouse/queries/NAME.sql."""
    name = typed.replace("\\", "/").removeprefix("warehouse/queries/").removesuffix(".sql")
    return example_queries().get(name)
