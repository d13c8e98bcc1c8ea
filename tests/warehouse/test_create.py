import duckdb
import platformdirs
import pytest

from bench.warehouse import create, schema


@pytest.fixture
def compiled(tmp_path, monkeypatch):
    """Each compilation so far, with a cache folder of the test's own and none in memory."""
    real, made = create._empty_warehouse(), []
    monkeypatch.setattr(platformdirs, "user_cache_path", lambda *_, **__: tmp_path / "cache")
    monkeypatch.setattr(create, "_empty_warehouse", create._empty_warehouse.__wrapped__)
    monkeypatch.setattr(create, "_compile", lambda: made.append(1) or real)
    return made


def create_and_query(path):
    create.create(path)
    with duckdb.connect(path, read_only=True) as connection:
        assert connection.sql("FROM leaderboard").fetchall() == []


def test_the_views_are_compiled_again_only_when_they_change(tmp_path, compiled, monkeypatch):
    create_and_query(tmp_path / "a.duckdb")
    create_and_query(tmp_path / "b.duckdb")
    assert len(compiled) == 1
    monkeypatch.setattr(schema, "sql_digest", lambda: "other")
    create_and_query(tmp_path / "c.duckdb")
    assert len(compiled) == 2


def test_a_damaged_cache_is_not_used(tmp_path, compiled):
    create_and_query(tmp_path / "a.duckdb")
    kept = tmp_path / "cache" / "empty-warehouse"
    kept.write_bytes(kept.read_bytes()[:50_000])
    create_and_query(tmp_path / "b.duckdb")
    assert len(compiled) == 2


def test_a_cache_that_cannot_be_written_is_no_obstacle(tmp_path, compiled):
    (tmp_path / "cache").write_text("a file in the folder's place")
    create_and_query(tmp_path / "a.duckdb")
    assert len(compiled) == 1
