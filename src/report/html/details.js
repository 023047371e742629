// All that is known of one kernel.

/** Nested values as pairs of a name and a text, without the unknown ones.
 * @param {unknown} value @param {string} name @returns {[string, string][]} */
function flatten(value, name) {
  if (value === null || value === "") return [];
  if (Array.isArray(value)) return flatten(value.join(", "), name);
  if (typeof value === "object") {
    return Object.entries(value).flatMap(([key, inner]) => flatten(inner, `${name} ${key.replaceAll("_", " ")}`.trim()));
  }
  if (typeof value === "boolean") return [[name, value ? "yes" : "no"]];
  if (typeof value === "number" && name.endsWith(" hz")) return [[name.slice(0, -3), si(value, "Hz")]];
  return [[name, typeof value === "number" && !Number.isInteger(value) ? significant(value) : String(value)]];
}

/** @param {[string, unknown]} group */
function factList([title, facts]) {
  const rows = flatten(facts, "").map(([name, text]) => element("div", {}, element("dt", {}, name), element("dd", {}, text)));
  return rows.length > 0 ? [element("div", {}, element("h3", {}, title), element("dl", {}, ...rows))] : [];
}

/** @param {Point} point */
function showDetails(point) {
  const details = byId("details");
  details.hidden = false;
  details.replaceChildren(
    element("h2", {}, caseName(point)),
    element("p", { class: "hint" }, `${point.paradigm} on ${point.device} (${point.source})`),
    element("ul", { class: "warnings" }, ...listItems(point.warnings)),
    element("ul", {}, ...listItems(point.account)),
    ...(point.samples.length > 0 ? [samplesPlot(point).figure] : []),
    element("div", { class: "facts" }, ...Object.entries(point.facts).flatMap(factList)),
  );
}
