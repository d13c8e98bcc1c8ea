// Evaluates a portable model, as `bench/portable` does. A missing value is NaN.

const predict = (() => {
  const CLIP = Number.EPSILON;
  const sum = values => values.reduce((total, value) => total + value, 0);
  const clip = (x, [low, high]) => Math.min(Math.max(x, low), high);
  const shares = values => values.map(x => (sum(values) ? x / sum(values) : 1 / values.length));

  function interpolate(x, xs, ys) {
    const next = xs.findIndex(each => each > x);
    if (next <= 0) return ys[next < 0 ? ys.length - 1 : 0];
    return (
      ys[next - 1] + ((ys[next] - ys[next - 1]) / (xs[next] - xs[next - 1])) * (x - xs[next - 1])
    );
  }

  /** Returns one term of a restricted cubic spline. */
  function rcs(x, term, ...knots) {
    const [last, before] = [...knots].reverse();
    const cube = knot => Math.max(x - knot, 0) ** 3;
    const share = (last - knots[term]) / (last - before);
    return (
      (cube(knots[term]) - share * cube(before) + (share - 1) * cube(last)) / (last - knots[0]) ** 2
    );
  }

  const OPERATORS = {
    "+": (...values) => sum(values),
    "*": (...values) => values.reduce((product, value) => product * value, 1),
    "-": (a, b) => a - b,
    "/": (a, b) => a / b,
    "^": Math.pow,
    "<": (a, b) => a < b,
    "<=": (a, b) => a <= b,
    ">": (a, b) => a > b,
    ">=": (a, b) => a >= b,
    "==": (a, b) => a === b,
    pmin: Math.min,
    pmax: Math.max,
    exp: Math.exp,
    sqrt: Math.sqrt,
    abs: Math.abs,
    log: Math.log,
    log2: Math.log2,
    log10: Math.log10,
    log1p: Math.log1p,
    rcs,
  };

  /** `features` maps each name to its value as `given` and as `filled`: a number, a level or null. */
  function evaluate(expression, features) {
    if (!Array.isArray(expression)) return expression;
    const [operator, ...args] = expression;
    const feature = features.get(args[0]);
    if (operator === "missing") return Number(feature.given === null);
    if (operator === "value") return feature.filled ?? NaN;
    if (operator === "is")
      return feature.filled === null ? NaN : Number(args.includes(feature.filled, 1));
    const values = args.map(each => evaluate(each, features));
    if (values.some(Number.isNaN)) return NaN;
    const result = Number(OPERATORS[operator](...values));
    if (!Number.isFinite(result)) throw new NoPrediction();
    return result;
  }

  function leaf(tree, terms) {
    let node = tree[0];
    while (Array.isArray(node)) {
      const [term, threshold, missingGoesLeft, left, right] = node;
      node =
        tree[
          (Number.isNaN(terms[term]) ? missingGoesLeft : terms[term] <= threshold) ? left : right
        ];
    }
    return node;
  }

  function score({ intercept, coefficients, trees, scale, float32 }, terms) {
    const round = float32 ? Math.fround : Number;
    const leaves = trees.reduce((total, tree) => round(total + round(leaf(tree, terms))), 0);
    return (
      intercept +
      sum(coefficients.map(([term, coefficient]) => coefficient * terms[term])) +
      scale * leaves
    );
  }

  /** Keeps a risk from falling over time. The first output, the main horizon, stays as it is. */
  function rising(risks, times) {
    const capped = risks.map((risk, k) => (times[k] < times[0] ? Math.min(risk, risks[0]) : risk));
    return times.map(time => Math.max(...capped.filter((_, k) => times[k] <= time)));
  }

  function cumulativeIncidence(scores, baselines) {
    let [risk, own, all] = [0, 0, 0];
    return baselines[0].map((_, at) => {
      const hazards = scores.map((each, cause) =>
        Math.exp(Math.min(Math.log(baselines[cause][at]) + each, 50)),
      );
      const rise = sum(hazards) - all;
      if (rise > 0) risk += (Math.exp(-all) * -Math.expm1(-rise) * (hazards[0] - own)) / rise;
      [own, all] = [hazards[0], sum(hazards)];
      return risk;
    });
  }

  /** Turns a member's scores into outputs. A calibration can magnify XGBoost's rounding to 32 bits. */
  function link(member, scores, times) {
    const round = member.scores[0].float32 ? Math.fround : Number;
    const exp = x => round(Math.exp(x));
    const risks = scores.map(each => round(1 / round(1 + exp(-each))));
    switch (member.link) {
      case "identity":
        return scores;
      case "log":
        return scores.map(exp);
      case "logit":
        return risks.length > 1 ? shares(risks) : [1 - risks[0], risks[0]];
      case "softmax": {
        const odds = scores.map(each => exp(round(each - Math.max(...scores))));
        return odds.map(each => round(each / round(sum(odds))));
      }
      case "horizons":
        return rising(
          member.at.map((at, k) => 1 - (1 - risks[at]) ** member.powers[k]),
          times,
        );
      case "hazards": {
        const byInterval = cumulativeIncidence(
          scores.map(each => Math.log(exp(each))),
          member.baselines,
        );
        return member.at.map(interval => byInterval[interval]);
      }
    }
  }

  // Each scale of recalibration: its limits, the scale, and its inverse.
  const SCALES = {
    identity: [[-Infinity, Infinity], x => x, x => x],
    log: [[CLIP, Infinity], Math.log, Math.exp],
    logit: [[CLIP, 1 - CLIP], p => Math.log(p) - Math.log1p(-p), x => 1 / (1 + Math.exp(-x))],
    cloglog: [[CLIP, 1 - CLIP], p => Math.log(-Math.log1p(-p)), x => -Math.expm1(-Math.exp(x))],
  };

  function recalibrate(value, map) {
    if (map.risks) return interpolate(value, map.scores, map.risks);
    const [limits, scale, inverse] = SCALES[map.scale];
    return inverse(
      map.intercept + map.slope * scale(clip(clip(value, map.limits ?? limits), limits)),
    );
  }

  function calibrate(outputs, maps, times) {
    if (maps.length < outputs.length) {
      const positive = recalibrate(outputs[1], maps[0]);
      return [1 - positive, positive];
    }
    const each = outputs.map((value, k) => recalibrate(value, maps[k]));
    return times.length ? rising(each, times) : each.length > 1 ? shares(each) : each;
  }

  /**
   * Takes each feature's number, level or null. Returns the model's `outputs`, and the `interval`
   * around a continuous outcome's value.
   */
  return function predict(model, values) {
    const features = new Map(
      model.features.map(({ name, fill }, k) => [
        name,
        { given: values[k], filled: values[k] ?? fill },
      ]),
    );
    const terms = model.terms.map(term => evaluate(term, features));
    const votes = model.members.map(member => {
      const scores = member.scores.map(each => score(each, terms));
      if (scores.some(Number.isNaN)) throw new NoPrediction();
      return link(member, scores, model.times).map(
        output => member.weight * member.factor * output,
      );
    });
    const mean = votes[0].map((_, k) => sum(votes.map(vote => vote[k])));
    const floored = outputs => outputs.map(output => Math.max(output, model.floor ?? -Infinity));
    const outputs = model.calibration.reduce(
      (before, step) => floored(calibrate(before, step.maps, model.times)),
      floored(mean),
    );
    if (!outputs.every(Number.isFinite)) throw new NoPrediction();
    if (!model.limits) return { outputs, interval: null };
    const [value, { knots, below, above, floor }] = [outputs[0], model.limits];
    const low = Math.max(value - interpolate(value, knots, below), floor ?? -Infinity);
    return { outputs, interval: [low, value + interpolate(value, knots, above)] };
  };
})();
