// Computes the derived columns and the features from the fields, as DuckDB and `bench predict` do.
// `derive.py` describes the expressions. A missing value is null.

const MILLISECONDS_PER_DAY = 86400000;

/** Thrown where `bench predict` gives no prediction, as for the logarithm of 0. */
class NoPrediction extends Error {}

const computeColumns = (() => {
  const date = days => new Date(days * MILLISECONDS_PER_DAY);
  const fail = () => {
    throw new NoPrediction();
  };
  // In SQL, NaN equals itself and is greater than any number.
  const order = (a, b) => Number.isNaN(a) - Number.isNaN(b) || (a > b) - (a < b);
  const round = x => Math.sign(x) * Math.round(Math.abs(x));

  function wholeMonths(start, end) {
    if (start > end) return -wholeMonths(end, start);
    const [from, to] = [date(start), date(end)];
    const years = to.getUTCFullYear() - from.getUTCFullYear();
    const isComplete = to.getUTCDate() >= from.getUTCDate() || date(end + 1).getUTCDate() === 1;
    return 12 * years + to.getUTCMonth() - from.getUTCMonth() - (isComplete ? 0 : 1);
  }

  /** Returns the shortest decimal number that is read as this 32-bit float. */
  function shortest(x, digits = 1) {
    const written = Number(x.toPrecision(digits));
    return digits === 9 || Math.fround(written) === x ? written : shortest(x, digits + 1);
  }

  // These are null if any argument is.
  const STRICT = {
    "+": (a, b) => a + b,
    "-": (a, b) => a - b,
    "*": (a, b) => a * b,
    "/": (a, b) => a / b,
    "%": (a, b) => a % b,
    "=": (a, b) => order(a, b) === 0,
    "<>": (a, b) => order(a, b) !== 0,
    "<": (a, b) => order(a, b) < 0,
    "<=": (a, b) => order(a, b) <= 0,
    ">": (a, b) => order(a, b) > 0,
    ">=": (a, b) => order(a, b) >= 0,
    not: x => x === 0,
    pow: Math.pow,
    sqrt: Math.sqrt,
    cbrt: Math.cbrt,
    exp: Math.exp,
    abs: Math.abs,
    ln: Math.log,
    log2: Math.log2,
    log10: Math.log10,
    floor: Math.floor,
    ceil: Math.ceil,
    trunc: Math.trunc,
    round,
    round_even: x => (Math.abs(x % 1) === 0.5 ? 2 * round(x / 2) : round(x)),
    sign: x => Math.sign(x) || 0,
    decimal: (x, digits) => Number(x.toFixed(digits)),
    float: Math.fround,
    shortest,
    finite: x => (Number.isFinite(x) ? x : null),
    below: (x, limit) => (Math.abs(x) < limit ? x : fail()),
    year: x => date(x).getUTCFullYear(),
    month: x => date(x).getUTCMonth() + 1,
    day: x => date(x).getUTCDate(),
    whole_months: wholeMonths,
  };
  const sorted = values => values.filter(x => x !== null).sort(order);
  const isTrue = x => x !== null && x !== 0;
  const WITH_NULLS = {
    and: values => (values.includes(0) ? 0 : values.includes(null) ? null : 1),
    or: values => (values.some(isTrue) ? 1 : values.includes(null) ? null : 0),
    same: ([a, b]) => Number(a === null || b === null ? a === b : order(a, b) === 0),
    least: values => sorted(values).shift() ?? null,
    greatest: values => sorted(values).pop() ?? null,
  };

  function evaluate(expression, columns) {
    if (!Array.isArray(expression)) return expression;
    const [operator, ...args] = expression;
    const value = each => evaluate(each, columns);
    switch (operator) {
      case "column":
        return columns[args[0]];
      case "lookup":
        return args[1][value(args[0]) ?? args[1].length - 1];
      case "position": {
        // It is -1 for a number that is not in the list.
        const x = value(args[0]);
        return x === null ? null : args[1].indexOf(x);
      }
      case "coalesce":
        return args.reduce((found, each) => found ?? value(each), null);
      case "case": // Conditions and their results take turns. The last argument is ELSE.
        for (let at = 0; at < args.length - 1; at += 2) {
          if (isTrue(value(args[at]))) return value(args[at + 1]);
        }
        return value(args[args.length - 1]);
    }
    const values = args.map(value);
    if (operator in WITH_NULLS) return WITH_NULLS[operator](values);
    const result = values.includes(null) ? null : STRICT[operator](...values);
    return result === null ? null : Number(result);
  }

  /** Returns why a column's value cannot be used, if it cannot. */
  function problemWith(value, column) {
    if (value === null) return undefined;
    if (column.unseen) return value < 0 || column.unseen.includes(value) ? "unseen" : undefined;
    const [low, high] = column.plausible;
    return value < (low ?? -Infinity) || value > (high ?? Infinity) ? "far" : undefined;
  }

  /**
   * Takes the fields' values, each at the position of its column. Returns the `problems` of the
   * columns, and the values of the `features` if there is no problem.
   */
  return function computeColumns(form, given) {
    const values = [...given];
    const problems = form.columns.map((column, at) => problemWith(given[at] ?? null, column));
    for (const [at, column] of form.columns.entries()) {
      if (!("expression" in column) || problems.some(Boolean)) continue;
      try {
        values[at] = evaluate(column.expression, values);
        problems[at] = problemWith(values[at], column);
      } catch (error) {
        if (!(error instanceof NoPrediction)) throw error;
        problems[at] = "undefined";
      }
    }
    if (problems.some(Boolean)) return { problems, features: null };
    return { problems, features: form.features.map(each => evaluate(each.expression, values)) };
  };
})();
