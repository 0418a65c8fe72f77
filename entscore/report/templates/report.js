const PAGE = 25;
const LARGEST_DIFF = 4e6;
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
let listed = [];

// Children are appended as nodes or as text, never parsed, so a story cannot become markup.
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

const split = (text) => ` ${text}`.match(/\s*(?:[\p{L}\p{M}\p{N}'\u2019]+|\S)/gu) || [];
const plain = (text) => split(text).map((word) => ["span", word]);

// Each word with its tag: kept, deleted or inserted.
function diff(original, ending) {
  const [before, after] = [split(original), split(ending)];
  if (!original || before.length * after.length > LARGEST_DIFF) return plain(ending);
  const same = (i, j) => before[i].trim() === after[j].trim();
  const common = Array.from({ length: before.length + 1 }, () => new Uint16Array(after.length + 1));
  for (let i = before.length - 1; i >= 0; i--)
    for (let j = after.length - 1; j >= 0; j--)
      common[i][j] = same(i, j) ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
  const words = [];
  for (let i = 0, j = 0; i < before.length || j < after.length; ) {
    if (i < before.length && j < after.length && same(i, j)) {
      words.push(["span", after[j++]]);
      i++;
    } else if (j === after.length || (i < before.length && common[i + 1][j] >= common[i][j + 1])) {
      words.push(["del", before[i++]]);
    } else {
      words.push(["ins", after[j++]]);
    }
  }
  return words;
}

// `sentences` has each one's length without spaces, its fit and its fault.
function paragraph(className, words, sentences = []) {
  const node = element("p", className);
  const waiting = [...sentences];
  let [holder, left, last] = [node, 0, null];
  for (const [tag, word] of words) {
    const space = /^\s/.test(word) ? " " : "";
    // Words that were deleted between two sentences belong to neither.
    if (left <= 0 && holder !== node) [holder, last] = [node, null];
    if (left <= 0 && waiting.length && tag !== "del") {
      const [length, fit, fault] = waiting.shift();
      [holder, left, last] = [element(fault ? "mark" : "span", fault), length, null];
      holder.title = `This sentence's fit: ${fit}`;
      if (fault) holder.dataset.fault = data.faults[fault];
      node.append(space, holder);
    }
    if (last?.localName === tag) last.append(word);
    else holder.append(holder.firstChild ? space : "", (last = element(tag, "", word.trimStart())));
    if (tag !== "del") left -= [...word.trim()].length;
  }
  return node;
}

function shownSystems() {
  return [field("system").value, field("other").value].filter(Boolean).map((index) => data.systems[index]);
}

function card(index) {
  const [id, premise, initial, counterfactual, original, references] = data.stories[index];
  const views = (text, sentences) => [
    field("view").value === "plain" ? "" : paragraph("edits", diff(original, text), sentences),
    field("view").value === "edits" ? "" : paragraph("plain", plain(text), sentences),
  ];
  const endings = shownSystems().map(({ name, role, endings }) => {
    const [text, scores, flags, sentences, reason] = endings[index];
    const figures = data.metrics.flatMap(({ title, digits, isFault }, m) =>
      isFault ? [] : [element("span", "", `${title} `, element("b", "", scores[m].toFixed(digits)))],
    );
    return element(
      "div", `ending ${role}`,
      element("h3", "", name, ...[...(role === "system" ? [] : ["control"]), ...flags].map((flag) => element("span", "flag", flag))),
      ...views(text, sentences),
      reason ? element("p", "note reason", `The judge's reason: ${reason}`) : "",
      element("p", "scores", ...figures),
    );
  });
  const context = [premise, " ", element("span", "initial", initial), " ", element("b", "", counterfactual)];
  const humans = references.flatMap((text) => views(text));
  return element(
    "article", "",
    element("p", "note", `#${index + 1} \u00b7 ${id}`),
    element("p", "", ...context),
    original && field("view").value === "plain" ? element("p", "note", `Original ending: ${original}`) : "",
    element("div", "endings", ...endings),
    humans.length ? element("details", "", element("summary", "", `References (${references.length})`), ...humans) : "",
  );
}

function showMore() {
  const start = byId("stories").children.length;
  byId("stories").append(...listed.slice(start, start + PAGE).map(card));
  byId("more").hidden = start + PAGE >= listed.length;
}

function matches(index, systems) {
  const [wanted, query] = [field("filter").value, field("search").value.trim().toLowerCase()];
  const endings = systems.map((system) => system.endings[index]);
  const [, , flags, sentences] = endings[0];
  const faults = sentences.map(([, , fault]) => fault).filter(Boolean);
  // An empty ending counts as a new error, though it has no sentence to mark.
  if (flags.includes("empty")) faults.push("new_error");
  if (wanted && !(wanted === "any" ? faults.length : [...flags, ...faults].includes(wanted))) return false;
  const [id, ...texts] = [...data.stories[index].flat(), ...endings.flatMap((ending) => [ending[0], ending[4]])];
  if (/^#\d+$/.test(query)) return query === `#${index + 1}`;
  if (/^\d+$/.test(query)) return [`${index + 1}`, id, ...texts.join(" ").split(/\W+/)].includes(query);
  return [id, ...texts].some((text) => text.toLowerCase().includes(query));
}

function show(changed) {
  const systems = shownSystems();
  const [first, second] = systems;
  const [order, metric] = [field("order"), field("metric")];
  const [, , loses, wins] = order.options;
  for (const option of [loses, wins]) option.hidden = option.disabled = !second;
  if (second) {
    loses.text = `where ${first.name} loses most to ${second.name}`;
    wins.text = `where ${first.name} wins most over ${second.name}`;
  } else if (order.selectedOptions[0].disabled) {
    order.value = order.value === "loses" ? "lowest" : "highest";
  }
  if (changed === "order" && !metric.value) metric.value = Math.max(0, data.metrics.findIndex(({ title }) => title === "HMean"));

  listed = [...data.stories.keys()].filter((index) => matches(index, systems));
  let sorted = "";
  if (metric.value) {
    const { title, direction } = data.metrics[metric.value];
    const score = (system, index) => system.endings[index][1][metric.value];
    const lead = (index) => (direction || 1) * (score(first, index) - score(second, index));
    const key = { highest: (i) => -score(first, i), lowest: (i) => score(first, i), loses: lead, wins: (i) => -lead(i) }[order.value];
    listed.sort((a, b) => key(a) - key(b));
    sorted = `, by ${title}: ${order.selectedOptions[0].text}`;
  }
  const filtered = field("filter").value ? ` (${first.name}: ${field("filter").selectedOptions[0].text})` : "";
  byId("count").textContent = `${listed.length.toLocaleString("en")} of ${data.stories.length.toLocaleString("en")} stories${filtered}${sorted}`;
  byId("stories").replaceChildren();
  showMore();
}

byId("more").addEventListener("click", showMore);
keepInAddress(show);
