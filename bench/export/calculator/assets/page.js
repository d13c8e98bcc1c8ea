// The page's behaviour: on each input, read the fields, predict, and show the result.
// Elements are found by id. A form's own properties are not safe, as a field may have their name.

(() => {
  const MAX_INFLUENCES = 8;
  const byId = id => document.getElementById(id);
  const { form, model, features, outcome } = JSON.parse(byId("data").textContent);
  const labelOf = column => form.columns[column].label;
  const isRisk = outcome.kind !== "value";
  const PROBLEMS = {
    far: "This is far outside the study's range. Check the value and its unit.",
    unseen: "The model does not know this value, so it cannot assess this patient.",
    undefined: "This cannot be computed from the values given.",
  };
  const NO_VALUE =
    "The model needs a value that is missing, or has one that it cannot use, such as 0 in a logarithm.";

  function element(tag, className, ...children) {
    const made = Object.assign(document.createElement(tag), { className });
    made.append(...children);
    return made;
  }

  function percent(share) {
    if (share < 0.001 || share > 0.99) return share < 0.5 ? "<0.1%" : ">99%";
    return `${(100 * share).toFixed(share < 0.0995 ? 1 : 0)}%`;
  }

  const digits = (x, count) =>
    String(Math.abs(x) >= 10 ** count ? Math.round(x) : Number(x.toPrecision(count))).replace(
      "-",
      "−",
    );
  const written = x => (isRisk ? percent(x) : digits(x, 3));
  const rangeOf = feature => feature.range.map(end => shown(end, feature)).join(" to ");

  /** Writes a feature's value, which is a number, a level or null. */
  function shown(value, feature) {
    if (value === null) return "not known";
    const name = feature.names.find(([level]) => level === String(value));
    if (name || typeof value === "string") return name ? name[1] : value;
    if (feature.is_date) return new Date(value * MILLISECONDS_PER_DAY).toISOString().split("T")[0];
    return digits(value, feature.is_derived ? 4 : 10);
  }

  function tryPredict(values) {
    try {
      return predict(model, values);
    } catch (error) {
      if (error instanceof NoPrediction) return null;
      throw error;
    }
  }

  /** Returns the `errors` and `notes` by column, and the features' `values` if nothing is wrong. */
  function readPatient() {
    const [given, errors, notes] = [[], new Map(), new Map()];
    for (const field of form.fields) {
      const { value = null, error, note } = readField(byId(`field-${field.position}`), field);
      given[field.position] = value;
      if (error) errors.set(field.position, error);
      if (note) notes.set(field.position, note);
    }
    const isEmpty = !errors.size && given.every(value => value === null);
    const computed = computeColumns(form, given);
    computed.problems.forEach((problem, column) => {
      // What is derived from an unreadable or an empty form says nothing.
      const counts = column in given || !(isEmpty || errors.size);
      if (problem && counts) errors.set(column, PROBLEMS[problem]);
    });
    if (isEmpty || errors.size) return { errors, notes, values: null };
    const values = computed.features.map((value, k) =>
      value === null ? null : (features[k].levels[value] ?? value),
    );
    return { errors, notes, values };
  }

  /** Returns what a reader of the result must know: the missing values, and those out of range. */
  function cautionsFor(values, notes) {
    const cautions = [];
    const missing = features.filter((_, k) => values[k] === null);
    const complete = missing.filter(feature => !feature.had_missing);
    const listed = some => some.map(feature => labelOf(feature.column)).join("; ");
    if (missing.length) {
      const which =
        complete.length < missing.length
          ? listed(complete)
          : missing.length > 1
            ? "any of these"
            : "it";
      cautions.push(
        `Missing: ${listed(missing)}. The model fills in what is missing, so the result is less specific to this patient.` +
          (complete.length ? ` No patient in the study lacked ${which}.` : ""),
      );
    }
    features.forEach((feature, k) => {
      if (
        values[k] === null ||
        !feature.range ||
        !(values[k] < feature.range[0] || values[k] > feature.range[1])
      )
        return;
      const value = `${labelOf(feature.column)}: ${shown(values[k], feature)}`;
      cautions.push(
        `${value} is outside the study's range (${rangeOf(feature)}). The model was not tested there.`,
      );
      if (!feature.is_derived)
        notes.set(feature.column, `${notes.get(feature.column) ?? ""} Outside the study's range.`);
    });
    return cautions;
  }

  function setOutput(output, value) {
    output.textContent = value === undefined ? "–" : written(value);
    if (value === undefined) delete output.dataset.value;
    else output.dataset.value = value;
  }

  /** Fills the outputs. `main` is the position of the output that the page is about. */
  function showOutputs(result, main) {
    setOutput(byId("risk"), result?.outputs[main]);
    for (const output of document.querySelectorAll("output[data-output]")) {
      const value = result?.outputs[output.dataset.output];
      setOutput(output, value);
      byId(`bar-${output.dataset.output}`).style.width = `${100 * (value ?? 0)}%`;
    }
    document
      .querySelectorAll("output[data-limit]")
      .forEach((output, end) => setOutput(output, result?.interval[end]));
    if (outcome.kind === "classes")
      byId("class").textContent = result ? `: ${outcome.names[main]}` : "";
    byId("dock-value").textContent = byId("risk").textContent;
    if (!isRisk) return;
    const risk = result?.outputs[main] ?? 0;
    const count = Math.round(100 * risk);
    [...byId("figures").children].forEach((figure, k) =>
      figure.classList.toggle("affected", k < count),
    );
    const amount = count === 0 ? "Fewer than 1" : count === 100 ? "Nearly all" : `About ${count}`;
    byId("count").textContent = result ? amount : "";
    if (byId("side"))
      byId("side").textContent = result ? (risk > outcome.threshold ? "above" : "not above") : "";
  }

  /** Lists how far the result is from what it would be with each feature at its typical value. */
  function showInfluences(values, main, result) {
    const changes = (result ? features : []).flatMap((feature, k) => {
      const other =
        feature.typical === null
          ? null
          : tryPredict(values.map((x, at) => (at === k ? feature.typical : x)));
      const change = other ? result.outputs[main] - other.outputs[main] : 0;
      return Math.abs(change) >= (isRisk ? 0.0005 : 1e-9)
        ? [{ feature, value: values[k], change }]
        : [];
    });
    changes.sort((a, b) => Math.abs(b.change) - Math.abs(a.change));
    const rows = changes.slice(0, MAX_INFLUENCES).map(({ feature, value, change }) => {
      const bar = element("span", change > 0 ? "raises" : "lowers");
      bar.style.width = `${(50 * Math.abs(change)) / Math.abs(changes[0].change)}%`;
      const size = isRisk ? (100 * Math.abs(change)).toFixed(1) : digits(Math.abs(change), 2);
      const compared = element(
        "small",
        "",
        element("bdi", "", shown(value, feature)),
        " (typical: ",
        element("bdi", "", shown(feature.typical, feature)),
        ")",
      );
      const name = Object.assign(
        element("th", "", element("bdi", "", labelOf(feature.column)), compared),
        { scope: "row" },
      );
      const row = element(
        "tr",
        "",
        name,
        element("td", "change", element("div", "", bar), `${change > 0 ? "+" : "−"}${size}`),
      );
      row.dataset.change = change;
      return row;
    });
    byId("influences").replaceChildren(...rows);
    const more = changes.length - rows.length;
    byId("more").textContent = !rows.length
      ? "No value moves it noticeably."
      : more
        ? `${more} more moved it less.`
        : "";
  }

  function showMessages(errors, notes, cautions) {
    for (const { position } of form.fields) {
      byId(`field-${position}`).setAttribute("aria-invalid", errors.has(position));
      byId(`message-${position}`).textContent = errors.get(position) ?? notes.get(position) ?? "";
    }
    const list = byId("cautions");
    const texts = [
      ...[...errors]
        .sort(([a], [b]) => a - b)
        .map(([column, error]) => `${labelOf(column)}: ${error}`),
      ...cautions,
    ];
    // A screen reader would repeat the list whenever it is replaced.
    if (list.textContent !== texts.join(""))
      list.replaceChildren(...texts.map(text => element("li", "", text)));
    byId("dock-cautions").textContent = texts.length
      ? `${texts.length} caution${texts.length > 1 ? "s" : ""}`
      : "";
  }

  function update() {
    const { errors, notes, values } = readPatient();
    const result = values && tryPredict(values);
    const cautions = values ? cautionsFor(values, notes) : [];
    if (values && !result) cautions.unshift(NO_VALUE);
    const main = outcome.main ?? result?.outputs.indexOf(Math.max(...result.outputs));
    document.body.dataset.state = result ? "result" : errors.size || values ? "refused" : "empty";
    showOutputs(result, main);
    showInfluences(values, main, result);
    showMessages(errors, notes, cautions);
  }

  for (const type of ["input", "change"]) document.addEventListener(type, update, true);
  document.addEventListener("submit", event => event.preventDefault());
  window.addEventListener("pageshow", update);
  byId("clear").addEventListener("click", () => {
    for (const { position } of form.fields) byId(`field-${position}`).value = "";
    update();
    byId(`field-${form.fields[0].position}`).focus();
  });
  byId("print").addEventListener("click", () => window.print());
  byId("dock").addEventListener("click", () => byId("result").scrollIntoView());
  new IntersectionObserver(entries => {
    const { isIntersecting, boundingClientRect } = entries.pop();
    // On a phone, the fields are above the result. On a desktop, a long form runs on below it.
    const isPastForm =
      boundingClientRect.top < 0 && byId("result").offsetLeft === byId("performance").offsetLeft;
    byId("dock").classList.toggle("needless", isIntersecting || isPastForm);
  }).observe(byId("risk"));
  update();
})();
