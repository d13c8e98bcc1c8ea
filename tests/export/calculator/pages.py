"""Fill in a calculator in the browser, and compare it with `bench predict`."""

import json

import pytest

import bench

FILL = """
const controls = new Map([...document.querySelectorAll("input, select")].map(x => [x.name, x]));
return JSON.stringify(JSON.parse(arguments[0]).map(cells => {
  for (const [name, cell] of cells) controls.get(name).value = cell;
  if (cells.length) controls.get(cells[0][0]).dispatchEvent(new Event("input", { bubbles: true }));
  const outputs = [...document.querySelectorAll("output[data-value]")];
  return {
    ...Object.fromEntries(outputs.map(each => [each.name, Number(each.dataset.value)])),
    cautions: document.getElementById("cautions").textContent,
  };
}));
"""


def open_page(browser, model, path, **options):
    browser.get(bench.calculator(model, path, overwrite=True, **options).as_uri())


def fill(browser, *patients):
    """Enter each patient in turn, and return the outputs by name, with the cautions."""
    cells = [[(k, "" if v is None else str(v)) for k, v in each.items()] for each in patients]
    return json.loads(browser.execute_script(FILL, json.dumps(cells)))


def assert_page_follows_predict(browser, model, patients):
    """Check every output and flag of the open page. Return the number of rows with a result."""
    read = json.dumps([term.value for term in model.document.terms], ensure_ascii=False)
    unused = [each.name for each in model.document.features if f'"{each.name}"' not in read]
    assert not any(browser.find_elements("name", name) for name in unused)
    known = {each.name for each in (*model.document.features, *model.document.sources)}
    patients = patients.select(name for name in patients.columns if name in known - {*unused})
    table = model.predict_table(patients, allow_missing=bool(unused)).predictions
    numbers = [name for name in table.columns if name.startswith(("probability", "predicti"))]
    labels = {each.name: each.label or each.name for each in model.document.features}
    for page, row in zip(fill(browser, *patients.to_dicts()), table.to_dicts(), strict=True):
        if row["reason"]:
            assert page.keys() == {"cautions"}, row
            assert page["cautions"] or row["reason"] == "the row has no values"
            continue
        wanted = {name: row.get(name) for name in numbers if row[name] is not None}
        main = row.get("predicted_value", wanted.pop("probability", None))
        wanted["risk"] = max(wanted.values()) if main is None else main
        cautions = page.pop("cautions")
        assert page == pytest.approx(wanted, abs=1e-9, rel=0), (row, page)
        missing = [labels[n] for n in (row["missing"] or "").split("; ") if n not in ("", *unused)]
        assert (f"Missing: {'; '.join(missing)}." in cautions) == bool(missing)
        outside = [labels[name] for name in (row["outside_range"] or "").split("; ") if name]
        assert cautions.count("outside the study's range") == len(outside)
        assert all(f"{label}: " in cautions for label in outside)
    assert browser.get_log("browser") == []
    return table["reason"].null_count()
