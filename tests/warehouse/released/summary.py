"""Reduces a view to a few numbers for each column, which depend on every value and on its row."""


def summarise(connection, source, columns):
    """Return each column's count and a weighted sum. A row's weight comes from its exact cells."""
    quoted = [f'"{column}"' for column in columns]
    rows = connection.sql(f"SELECT {', '.join(quoted)} FROM {source}")
    types = dict(zip(quoted, map(str, rows.types), strict=True))
    # Floats may differ in their last digits between machines, so they are summed, not hashed.
    exact = ", ".join(name for name in quoted if "DOUBLE" not in types[name])
    weight = _hashed(f"concat_ws('|', {exact})")
    sums = []
    for name, kind in types.items():
        number = {"DOUBLE": name, "DOUBLE[]": f"list_sum({name})"}.get(kind, _hashed(name))
        sums.append(f"[count({name}), coalesce(sum(atan({number}) * {weight}), 0)]")
    return dict(zip(columns, rows.aggregate(", ".join(sums)).fetchall()[0], strict=True))


def _hashed(value):
    return f"(1 + ('0x' || md5({value}::VARCHAR)[:4])::INT / 65536)"
