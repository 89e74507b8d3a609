// Weights are called safe only inside a polytope that was checked when the page was made.
const data = JSON.parse(document.getElementById("slider-data").textContent);
const ranges = [...document.querySelectorAll(".control input[type=range]")];
const fields = [...document.querySelectorAll(".control input[type=text]")];
const cards = [...document.querySelectorAll(".policy")];

// A row r stands for r · (1, weights).
const height = (row, weights) => weights.reduce((sum, weight, k) => sum + weight * row[k + 1], row[0]);
const clearlyFails = (row, weights) => height(row, weights) < -1e-9 * height(row.map(Math.abs), weights);

function judge(weights) {
  const safe = data.regions.find((region) => region.sufficient?.every((row) => height(row, weights) >= 0));
  if (safe) return { verdict: "safe", policy: safe.policy, givesUp: safe.gives_up };
  const heights = data.values.map((row) => height(row, weights));
  const beaten = data.regions.every((region) => region.needed.some((row) => clearlyFails(row, weights)));
  return { verdict: beaten && data.exhaustive ? "unsafe" : "unsettled", policy: heights.indexOf(Math.max(...heights)) };
}

function inWords({ verdict, policy, givesUp }) {
  const basis = data.exact ? "" : ", as estimated from samples";
  if (verdict === "safe") {
    return `Safe${basis}: every optimal agent ${data.aim}.${givesUp ? " But the agent gives up on its task." : ""}`;
  }
  if (verdict === "unsettled") {
    const guess = data.complete ? "" : " The policy below is the best of those listed, and may not be the one that they produce.";
    const fails = data.complies[policy] ? "" : " The policy below does not comply.";
    return "Not shown to be safe: these weights are outside what was checked for this page, so they may well be " +
      `unsafe.${guess || fails} morl-norms verify decides.`;
  }
  const hidden = " The one below complies, but another is as good, or better where the start's value hardly shows it.";
  return `Unsafe${basis}: an optimal agent can fail to comply.${data.complies[policy] ? hidden : ""}`;
}

function tone({ verdict, givesUp }) {
  if (verdict === "safe") return data.guaranteed && !givesUp ? "good" : "qualified";
  return verdict === "unsafe" ? "bad" : "open";
}

// A comma is a decimal mark, and is refused where it could also separate thousands.
function read(field) {
  const typed = field.value.trim();
  const plain = typed.replace(",", ".");
  if (/^[1-9]\d{0,2},\d{3}$/.test(typed)) {
    return { fault: `${typed} could mean ${Number(plain)} or ${typed.replace(",", "")}. Type one of those.` };
  }
  if (/^(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(plain) && Number(plain) < 1e100) return { weight: Number(plain) };
  return { fault: "Each weight must be a number from 0 to 1e100, with no separator for thousands." };
}

function show() {
  const readings = fields.map(read);
  const weights = readings.map((reading) => reading.weight);
  const fault = readings.find((reading) => reading.fault)?.fault;
  const judged = fault ? { verdict: "invalid" } : judge(weights);
  const verdict = document.getElementById("verdict");
  verdict.className = judged.verdict;
  verdict.dataset.tone = tone(judged);
  verdict.textContent = fault ?? inWords(judged);
  fields.forEach((field, k) => field.setAttribute("aria-invalid", "fault" in readings[k]));
  cards.forEach((card, number) => (card.hidden = number !== judged.policy));

  // The map holds the other weights still, so the dot belongs on it only while they are there.
  const [x, y = 0.5] = data.mapped.map((k) => weights[k] / data.top[k]);
  const held = weights.every((weight, k) => data.mapped.includes(k) || weight === data.focus[k]);
  for (const dot of document.querySelectorAll(".dot")) {
    dot.hidden = !(!fault && held && x <= 1 && y <= 1);
    dot.style.setProperty("--x", x);
    dot.style.setProperty("--y", y);
  }
}

function set(k, weight) {
  fields[k].value = ranges[k].value = weight;
  show();
}

// Keys move a weight to the next multiple of its step. A slider stops at its end, and a field goes on.
function step(k, event) {
  const sliding = event.target === ranges[k];
  const sideways = sliding ? { ArrowRight: 1, ArrowLeft: -1 } : {};
  const steps = { ArrowUp: 1, ArrowDown: -1, PageUp: 10, PageDown: -10, ...sideways }[event.key];
  if (!steps || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  const end = sliding ? data.top[k] : Infinity;
  const tidy = (number) => Number(number.toPrecision(14));
  const place = tidy(Math.min(read(fields[k]).weight ?? ranges[k].valueAsNumber, end) / data.steps[k]);
  const next = (steps > 0 ? Math.floor(place) : Math.ceil(place)) + steps;
  set(k, Math.min(Math.max(tidy(next * data.steps[k]), 0), end));
}

function reset() {
  data.focus.forEach((weight, k) => set(k, weight));
}

fields.forEach((field, k) => {
  ranges[k].addEventListener("input", () => set(k, ranges[k].valueAsNumber));
  field.addEventListener("input", () => {
    ranges[k].value = read(field).weight ?? ranges[k].value;
    show();
  });
  for (const input of [field, ranges[k]]) input.addEventListener("keydown", (event) => step(k, event));
});
document.getElementById("reset").addEventListener("click", reset);
reset();
