// The table of members, which can be sorted by any column and is shown a page at a time.

const ROWS_PER_PAGE = 15;
// Numbers inside text are compared as numbers, so that the id 9 comes before the id 10.
const compareText = new Intl.Collator(undefined, { numeric: true }).compare;

function memberColumns() {
  const { ids, names, levels, typicality } = data.members;
  const clusterCell = (row) => {
    const number = clusterAt(levels, row);
    return [clusterNumber(number), " ", element("bdi", {}, nameOf(number))];
  };
  const columns = [
    { title: "Node", className: "text id", key: (row) => ids[row] },
    { title: "Name", className: "text", key: (row) => names[row] },
    { title: "Cluster", className: "text cluster-name", key: (row) => levels[pathOf(state.parent).length][row], cell: clusterCell },
    { title: "Typicality", className: "number", key: (row) => typicality[row], cell: (row) => [typicalityOf(row)], startsDescending: true },
    { title: "Role", className: "", key: roleOf, startsDescending: true },
  ];
  return names.some(Boolean) ? columns : columns.filter((column) => column.title !== "Name");
}

class MemberTable {
  columns = memberColumns();
  sortedBy = this.columns.find((column) => column.title === "Typicality");
  isDescending = true;
  rows = [];
  page = 0;

  constructor() {
    for (const column of this.columns) {
      const sort = button(column.title, () => this.sortBy(column));
      column.heading = element("th", { className: column.className, scope: "col" }, sort);
    }
    byId("members").tHead.rows[0].append(...this.columns.map((column) => column.heading));
    byId("previous-page").onclick = () => this.showPage(this.page - 1);
    byId("next-page").onclick = () => this.showPage(this.page + 1);
    const nListed = data.members.ids.length;
    if (nListed < data.nNodes) {
      byId("sampled").textContent =
        `This page lists a sample of ${thousands(nListed)} of the ${thousands(data.nNodes)} nodes: ` +
        "those on the map, then the most notable members of each cluster, then others at random. " +
        "A search finds only these. A workbook of the run has every node.";
    }
  }

  sortBy(column) {
    this.isDescending = column === this.sortedBy ? !this.isDescending : Boolean(column.startsDescending);
    this.sortedBy = column;
    this.update(this.rows);
  }

  update(rows) {
    const sign = this.isDescending ? -1 : 1;
    const compareKeys = (first, second) => (typeof first === "string" ? compareText(first, second) : first - second);
    // The node whose id is exactly what was typed comes first, whatever the order.
    const keyed = rows.map((row) => ({ row, key: this.sortedBy.key(row), isExact: data.members.ids[row] === state.query }));
    keyed.sort((first, second) => second.isExact - first.isExact || sign * compareKeys(first.key, second.key));
    this.rows = keyed.map(({ row }) => row);
    for (const column of this.columns) {
      const order = this.isDescending ? "descending" : "ascending";
      column.heading.ariaSort = column === this.sortedBy ? order : null;
    }
    this.showPage(0);
  }

  showPage(page) {
    this.page = page;
    const start = page * ROWS_PER_PAGE;
    const shown = this.rows.slice(start, start + ROWS_PER_PAGE);
    const cellOf = (column, row) => {
      const contents = column.cell ? column.cell(row) : [element("bdi", {}, `${column.key(row)}`)];
      return element("td", { className: column.className }, ...contents);
    };
    const lines = shown.map((row) => element("tr", {}, ...this.columns.map((column) => cellOf(column, row))));
    byId("members").tBodies[0].replaceChildren(...lines);
    byId("previous-page").disabled = page === 0;
    byId("next-page").disabled = start + shown.length >= this.rows.length;

    const scope = state.chosen ?? state.parent;
    let where = "";
    if (scope !== "") {
      where = isNoise(scope) ? ` ${nameOf(scope)}` : ` in cluster ${scope}`;
    }
    const noun = data.members.ids.length < data.nNodes ? "listed node" : "node";
    byId("status").textContent =
      shown.length === 0
        ? `No ${noun}${where} matches.`
        : `${thousands(start + 1)} to ${thousands(start + shown.length)} of ${counted(this.rows.length, noun)}${where}`;
  }
}
