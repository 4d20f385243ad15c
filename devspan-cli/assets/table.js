// A table that sorts by the heading that was clicked.

/** More would make the page slow. Sorting and searching still cover all rows. */
const MOST_TABLE_ROWS = 500;

/**
 * The order that the reader chose for each table.
 * @type {Map<string, {id: string, ascending: boolean}>}
 */
const chosenOrders = new Map();

/**
 * @template T
 * @param {string} title
 * @param {(item: T) => number | string | undefined} value
 * @param {(value: number) => string} format
 * @returns {Column<T>}
 */
function figureColumn(title, value, format = time) {
  /** @param {number | string | undefined} figure */
  const show = (figure) => (typeof figure === "number" ? format(figure) : `${figure}`);
  return { title, value, show: (item) => show(value(item)) };
}

/**
 * @template T
 * @param {string} id
 * @param {T[]} items
 * @param {Column<T>[]} allColumns
 */
function drawTable(id, items, allColumns) {
  const columns = allColumns.filter((column) => items.some((item) => column.value(item) != null));
  const isWords = columns.map((column) => items.some((item) => typeof column.value(item) === "string"));
  const order = chosenOrders.get(id);
  const sortedBy = columns.find((column) => (column.id ?? column.title) === order?.id);

  const sorted = [...items];
  if (order && sortedBy) {
    const words = new Intl.Collator("en", { numeric: true });
    sorted.sort((one, other) => {
      const [a, b] = [sortedBy.value(one), sortedBy.value(other)];
      // Unknown is not small: it comes last either way.
      if (a == null || b == null) return Number(a == null) - Number(b == null);
      const rising = typeof a === "number" && typeof b === "number" ? a - b : words.compare(`${a}`, `${b}`);
      return order.ascending ? rising : -rising;
    });
  }

  const headings = columns.map((column, at) => {
    const button = element("button", "", column.title);
    button.onclick = () => {
      const ascending = column === sortedBy ? !order?.ascending : isWords[at];
      chosenOrders.set(id, { id: column.id ?? column.title, ascending });
      drawTable(id, items, allColumns);
      byId(id).getElementsByTagName("button")[at].focus();
    };
    const heading = element("th", isWords[at] ? "words" : "", button);
    if (column === sortedBy) heading.ariaSort = order?.ascending ? "ascending" : "descending";
    return heading;
  });

  const lines = sorted.slice(0, MOST_TABLE_ROWS).map((item) => {
    const cells = columns.map((column, at) => {
      const value = column.value(item);
      const absent = isWords[at] ? "" : "–";
      return element("td", isWords[at] ? "words" : "", value == null ? absent : (column.show?.(item) ?? `${value}`));
    });
    return element("tr", "", ...cells);
  });

  fillTable(id, element("tr", "", ...headings), lines, items.length);
}

/**
 * @param {string} id
 * @param {HTMLElement} headings
 * @param {HTMLElement[]} lines
 * @param {number} count How many there would be without a limit.
 */
function fillTable(id, headings, lines, count) {
  byId(id).replaceChildren(element("thead", "", headings), element("tbody", "", ...lines));
  if (lines.length < count || count === 0) {
    byId(id).prepend(element("caption", "faint", `Showing ${lines.length} of ${counted(count, "row")}.`));
  }
}
