// Single calls: the slowest of each row, and those that were still open.

/** @param {Call} call */
function callCell({ length_ns, ended_utc, tag }) {
  const name = element("span", "tag", tag ?? "");
  return element("div", "call", element("b", "", time(length_ns)), element("small", "", ended_utc), name);
}

/**
 * @param {Row[]} rows
 * @param {Column<Row>} labelColumn
 */
function drawSlowest(rows, labelColumn) {
  const listed = rows.filter((row) => row.slowest.length > 0 && !row.is_sum);
  byId("slowest-section").hidden = listed.length === 0;
  /** @type {Column<Row>[]} */
  const places = ["Longest", "Second", "Third"].map((title, at) => ({
    title,
    value: (row) => row.slowest[at]?.length_ns,
    show: (row) => callCell(row.slowest[at]),
  }));
  drawTable("slowest", listed, [labelColumn, ...places]);
}

/**
 * @param {OpenCall[]} calls
 * @param {Peers} peers
 */
function drawOpen(calls, [one]) {
  byId("open-section").hidden = calls.length === 0;
  drawTable("open", calls, [
    { title: "Label", value: (call) => call.name, show: ({ name }) => coloured(element("span", "label named", ...nameParts(name)), name) },
    { title: "Tag", value: (call) => call.tag },
    { title: capitalised(one), value: (call) => call.rank },
    figureColumn("Open for", (call) => call.age_ns),
    figureColumn("Younger calls, not listed", (call) => call.unlisted || undefined, whole),
  ]);
}
