import pytest
from rich.cells import cell_len

from bench.cli.prose import print_items
from bench.report.document.tables import Numeral, Tabular, render

SCORE = Numeral("0.912 (0.850–0.974)")
NAMES = ["[bold]a[/] :smile: \\[x]", "肺癌" * 12, "smote + " * 4 + "forest", "  \x1b[31m"]
ROWS = [[Numeral(f"{i}{'* '[i % 2]}"), name, SCORE, 1 / 3] for i, name in enumerate(NAMES)]
TABLE = Tabular(["Rank", "[red]Config", "AUC", "Spare"], ROWS, essential=3)


@pytest.fixture
def printed(capsys, monkeypatch):
    def at(width, table=TABLE):
        monkeypatch.setenv("COLUMNS", str(width))
        monkeypatch.setenv("FORCE_COLOR", "1")
        print_items([table], "table")
        return capsys.readouterr().out

    return at


@pytest.mark.parametrize("copies", [1, 20])
def test_a_table_that_fits_is_plain_text_without_markup(printed, copies):
    table = Tabular(TABLE.columns, ROWS * copies)
    assert printed(200, table) == render(table, "table")
    assert NAMES[0] in printed(200, table)


@pytest.mark.parametrize("width", [5, 39, 40, 55, 74])
def test_a_narrow_terminal_drops_spare_columns_and_cuts_nothing(printed, width):
    output = printed(width)
    assert "Spare" not in output and "…" not in output
    assert output.count(SCORE) == len(ROWS) and output.count("肺") == 12
    assert max(map(cell_len, output.splitlines())) <= max(width, 39)
