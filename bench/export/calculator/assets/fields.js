// Reads what was typed or chosen. Each reader gives a `value`, which is null if it is missing, and
// perhaps a `note` on how it was read. Or it gives an `error`, and then there is no prediction.

const readField = (() => {
  const NUMBER = /^[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?$/;
  const MAY_BE_THOUSANDS = /^[+-]?[1-9]\d{0,2}[.,]\d{3}$/;
  const BOUND = /^([<>]=?|[≤≥]) ?/;
  const MISSING = ["", "?", ".", "na", "n/a", "nan", "null"];
  const MISSING_CODE = {
    value: null,
    note: "In the study's data, this stands for a missing value.",
  };
  const tidy = text => text.normalize("NFKC").replace(/[−–]/g, "-").trim().toLowerCase();

  function number(text, field) {
    const unit = tidy(field.unit ?? "");
    const digits = (text.endsWith(unit) ? text.slice(0, text.length - unit.length) : text)
      .replace(BOUND, "")
      .trim();
    const value = Number(digits.replace(",", "."));
    if (!NUMBER.test(digits) || !Number.isFinite(value)) {
      return {
        error: `Enter just a number${field.unit ? `, in ${field.unit}` : ""}, such as 1250 or 12.5.`,
      };
    }
    if (field.missing.some(code => Number(code || NaN) === value)) return MISSING_CODE;
    if (MAY_BE_THOUSANDS.test(digits)) {
      const large = Number(digits.replace(/[.,]/, ""));
      const [low, high] = field.span ?? [-Infinity, Infinity];
      const fitsLarge = large >= low && large <= high;
      const isOtherMark = digits.includes(",") !== (field.decimal === ",");
      const isDoubtful = fitsLarge && (isOtherMark || value < low / 4);
      if (isDoubtful || (isOtherMark && digits.includes(","))) {
        return { error: `This may mean ${value} or ${large}. Enter ${digits}0 or ${large}.` };
      }
      if (fitsLarge) return { value, note: `Read as a decimal number, not as ${large}.` };
    }
    return BOUND.test(text) ? { value, note: `Read as ${value}.` } : { value };
  }

  function pair(text, field) {
    const found = text.match(/^(\d{2,3}) ?\/ ?(\d{2,3})$/);
    if (!found) return { error: "Enter two numbers, such as 120/80." };
    return { value: found[1] * field.base + Number(found[2]) };
  }

  function date(text) {
    const days = Date.parse(text) / MILLISECONDS_PER_DAY;
    return Number.isNaN(days) ? { error: "Enter a whole date." } : { value: days };
  }

  return function readField(control, field) {
    if (field.kind === "choice") {
      // The first option is "Not known". Any that the model does not list is -1.
      const at = control.selectedIndex - 1;
      return { value: at === -1 ? null : at >= 0 && at < field.options ? at : -1 };
    }
    const text = tidy(control.value);
    if (MISSING.includes(text) && !control.validity.badInput) return { value: null };
    if (field.missing.map(tidy).includes(text)) return MISSING_CODE;
    return { number, pair, date }[field.kind](text, field);
  };
})();
