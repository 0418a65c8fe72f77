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

function diff(original, ending) {
  const split = (text) => text.match(/\s*(?:[\p{L}\p{M}\p{N}'\u2019]+|\S)/gu) || [];
  const [before, after] = [split(original), split(ending)];
  if (!original || before.length * after.length > LARGEST_DIFF) return [ending];
  const same = (i, j) => before[i].trim() === after[j].trim();
  const common = Array.from({ length: before.length + 1 }, () => new Uint16Array(after.length + 1));
  for (let i = before.length - 1; i >= 0; i--)
    for (let j = after.length - 1; j >= 0; j--)
      common[i][j] = same(i, j) ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
  const runs = [];
  const add = (tag, word) => (runs.at(-1)?.tag === tag ? (runs.at(-1).text += word) : runs.push({ tag, text: word }));
  for (let i = 0, j = 0; i < before.length || j < after.length; ) {
    if (i < before.length && j < after.length && same(i, j)) {
      add("span", after[j++]);
      i++;
    } else if (j === after.length || (i < before.length && common[i + 1][j] >= common[i][j + 1])) {
      add("del", before[i++]);
    } else {
      add("ins", after[j++]);
    }
  }
  return runs.flatMap(({ tag, text }, index) => {
    const isSpaced = text.startsWith(" ") || (index === 1 && runs[0].tag !== "span" && /^\p{L}/u.test(text));
    return [isSpaced ? " " : "", element(tag, "", text.trimStart())];
  });
}

function shownSystems() {
  return [byId("system").value, byId("other").value].filter(Boolean).map((index) => data.systems[index]);
}

function card(index) {
  const [id, premise, initial, counterfactual, original, references] = data.stories[index];
  const endings = shownSystems().map(({ name, endings }) => {
    const [text, scores, flags] = endings[index];
    const figures = scores.map((value, m) => element("span", "", `${data.metrics[m]} `, element("b", "", value.toFixed(data.digits[m]))));
    return element(
      "div", "ending",
      element("h3", "", name, ...flags.map((flag) => element("span", "flag", flag))),
      element("p", "", ...diff(original, text)),
      element("p", "scores", ...figures),
    );
  });
  const context = [premise, " ", element("span", "initial", initial), " ", element("b", "", counterfactual)];
  const humans = references.map((text) => element("p", "", ...diff(original, text)));
  return element(
    "article", "",
    element("p", "note", `${index + 1} \u00b7 ${id}`),
    element("p", "", ...context),
    element("div", "endings", ...endings),
    humans.length ? element("details", "", element("summary", "", `References (${humans.length})`), ...humans) : "",
  );
}

function showMore() {
  const start = byId("stories").children.length;
  byId("stories").append(...listed.slice(start, start + PAGE).map(card));
  byId("more").hidden = start + PAGE >= listed.length;
}

function update() {
  const systems = shownSystems();
  const [metric, flag] = [byId("metric").value, byId("filter").value];
  const query = byId("search").value.trim().toLowerCase();
  listed = [...data.stories.keys()].filter((index) => {
    const endings = systems.map((system) => system.endings[index]);
    if (flag && !endings.some((ending) => ending[2].includes(flag))) return false;
    const texts = () => [...data.stories[index].flat(), ...endings.map((ending) => ending[0])];
    return !query || texts().some((text) => text.toLowerCase().includes(query));
  });
  let order = "";
  if (metric) {
    const key = (index) => {
      const [first, second] = systems.map((system) => system.endings[index][1][metric]);
      return second === undefined ? first : Math.abs(first - second);
    };
    const sign = Number(byId("order").value);
    listed.sort((a, b) => sign * (key(a) - key(b)));
    order = `, by ${systems.length > 1 ? "the difference in " : ""}${data.metrics[metric]}`;
  }
  byId("order").disabled = !metric;
  byId("count").textContent = `${listed.length.toLocaleString("en")} of ${data.stories.length.toLocaleString("en")} stories${order}`;
  byId("stories").replaceChildren();
  showMore();
}

data.systems.forEach(({ name }, index) => ["system", "other"].forEach((id) => byId(id).add(new Option(name, index))));
data.metrics.forEach((title, index) => byId("metric").add(new Option(title, index)));
byId("other").parentNode.hidden = data.systems.length < 2;
byId("other").addEventListener("input", () => {
  if (byId("other").value && !byId("metric").value) byId("metric").value = Math.max(0, data.metrics.indexOf("HMean"));
  byId("order").value = "-1";
});
document.querySelector(".controls").addEventListener("input", update);
byId("more").addEventListener("click", showMore);
update();
