// Weights are called safe only inside a polytope that was checked when the page was made.
const data = JSON.parse(document.getElementById("slider-data").textContent);
const ranges = [...document.querySelectorAll(".control input[type=range]")];
const fields = [...document.querySelectorAll(".control input[type=number]")];
const cards = [...document.querySelectorAll(".policy")];

// A row r stands for r · (1, weights).
const height = (row, weights) => weights.reduce((sum, weight, k) => sum + weight * row[k + 1], row[0]);
const clearlyFails = (row, weights) => height(row, weights) < -1e-9 * height(row.map(Math.abs), weights);

function judge(weights) {
  const safe = data.regions.find((region) => region.sufficient?.every((row) => height(row, weights) >= 0));
  if (safe) return { verdict: "safe", policy: safe.policy };
  const heights = data.values.map((row) => height(row, weights));
  const beaten = data.regions.every((region) => region.needed.some((row) => clearlyFails(row, weights)));
  return { verdict: beaten && data.exhaustive ? "unsafe" : "unsettled", policy: heights.indexOf(Math.max(...heights)) };
}

function inWords({ verdict, policy }) {
  const basis = data.exact ? "" : ", as estimated from samples";
  if (verdict === "safe") return `Safe${basis}: every optimal agent complies.`;
  if (verdict === "unsettled") {
    return "Not shown to be safe: these weights are at the edge of what was checked, or beyond it. " +
      "morl-norms verify decides.";
  }
  const hidden = " The one below does, but another is as good, or better where the start's value hardly shows it.";
  return `Unsafe${basis}: an optimal agent can fail to comply.${data.complies[policy] ? hidden : ""}`;
}

function show() {
  const weights = fields.map((field) => field.valueAsNumber);
  const valid = weights.every((weight) => weight >= 0 && weight < 1e100);
  const judged = valid ? judge(weights) : { verdict: "invalid" };
  const verdict = document.getElementById("verdict");
  verdict.className = judged.verdict;
  verdict.textContent = valid ? inWords(judged) : "Each weight must be a number from 0 to 1e100.";
  cards.forEach((card, number) => (card.hidden = number !== judged.policy));

  // The map holds the other weights still, so the dot belongs on it only while they are there.
  const [left, bottom, width, tall] = data.map.frame;
  const [x, y = 0.5] = data.map.norms.map((k) => weights[k] / data.top[k]);
  const held = weights.every((weight, k) => data.map.norms.includes(k) || weight === data.focus[k]);
  const dot = document.getElementById("dot");
  dot.hidden = !(valid && held && x <= 1 && y <= 1);
  dot.style.left = `${100 * (left + x * width)}%`;
  dot.style.bottom = `${100 * (bottom + y * tall)}%`;
}

function reset() {
  data.focus.forEach((weight, k) => (fields[k].value = ranges[k].value = weight));
  show();
}

for (const [sources, copies] of [[ranges, fields], [fields, ranges]]) {
  sources.forEach((source, k) => source.addEventListener("input", () => {
    copies[k].value = source.value;
    show();
  }));
}
document.getElementById("reset").addEventListener("click", reset);
reset();
