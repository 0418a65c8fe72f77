function matchingRows(section) {
  const [query, kind] = [field("search").value.trim().toLowerCase(), field("supervision").value];
  return all("tbody tr", section).filter(
    (row) => row.querySelector(".name").textContent.toLowerCase().includes(query) && (!kind || row.dataset.kind === kind),
  );
}

function show(changed) {
  const sections = all("section[data-judge]").filter((section) => section.dataset.judge === field("judge").value);
  const matches = new Map(sections.map((section) => [section, matchingRows(section)]));
  const isFiltered = Boolean(field("search").value.trim() || field("supervision").value);
  let shown = sections.find((section) => section.dataset.track === field("track").value) ?? sections[0];
  if (["search", "supervision"].includes(changed) && !matches.get(shown).length)
    shown = sections.find((section) => matches.get(section).length) ?? shown;
  for (const section of all("section[data-judge]")) section.hidden = section !== shown;

  for (const label of all(".tracks label")) {
    const section = sections.find(({ dataset }) => dataset.track === label.control.value);
    label.hidden = !section;
    label.control.checked = section === shown;
    const some = section && isFiltered ? `${matches.get(section).length} of ` : "";
    label.querySelector("small").textContent = section ? `${some}${all("tbody tr", section).length} rows` : "";
  }

  for (const row of all("tbody tr", shown)) {
    row.hidden = row.classList.contains("system") && !matches.get(shown).includes(row);
    for (const part of all(`svg [data-row="${row.dataset.row}"]`, shown)) part.toggleAttribute("hidden", row.hidden);
  }

  const name = (row) => row.querySelector(".name").dataset.value;
  const here = matches.get(shown).map(name);
  const elsewhere = sections.flatMap((section) => {
    const others = matches.get(section).map(name).filter((other) => !here.includes(other));
    return others.length ? [`Only under “${section.dataset.track}”: ${others.join("; ")}.`] : [];
  });
  const kept = `${here.length || "No"} ${here.length > 1 ? "rows match" : "row matches"}. The controls and the humans stay in view.`;
  document.getElementById("status").textContent = isFiltered ? [kept, ...elsewhere].join(" ") : "";
}

keepInAddress(show);
