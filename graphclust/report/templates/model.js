// The data that `explorer.py` wrote into the page, and what the reader has chosen to see of it.

const data = JSON.parse(byId("data").textContent);

const state = {
  // The cluster whose parts are shown, which is "" at the top level, and the chosen part.
  parent: "",
  chosen: null,
  query: "",
  role: "",
};

const pathOf = (number) => (number === "" ? [] : number.split(".").map(Number));
const isNoise = (number) => pathOf(number).at(-1) < 0;
const partOf = (parent, part) => (parent === "" ? `${part}` : `${parent}.${part}`);

function colourOf(number) {
  return isNoise(number) ? data.noiseColour : data.palette[pathOf(number).at(-1) % data.palette.length];
}

/** A cluster's name. A cluster that is too small to be described has none. */
function nameOf(number) {
  if (isNoise(number)) {
    return pathOf(number).length === 1 ? "in no cluster" : "in no part";
  }
  return data.clusters[number]?.name ?? "";
}

/** The rows of `levels`, which is the map's or the members', that lie in the cluster `number`. */
function rowsIn(levels, number) {
  const path = pathOf(number);
  return [...levels[0].keys()].filter((row) => path.every((part, depth) => levels[depth][row] === part));
}

/** The cluster that a row of `levels` is in, at the level that is shown. */
function clusterAt(levels, row) {
  return partOf(state.parent, levels[pathOf(state.parent).length][row]);
}

/** Text as it is compared in a search: without case, width or the accents of Latin letters. */
function folded(text) {
  return text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
}

let searchTexts = null;

/** The rows of the members that pass the reader's choices. */
function matchingMembers() {
  const { ids, names, levels, bridges_to: bridgesTo, outlier } = data.members;
  let rows = rowsIn(levels, state.chosen ?? state.parent);
  if (state.role === "bridge") {
    rows = rows.filter((row) => bridgesTo[row] >= 0);
  } else if (state.role === "outlier") {
    rows = rows.filter((row) => outlier[row]);
  }
  if (state.query === "") {
    return rows;
  }
  // This is left until the first search, so that the page opens sooner.
  searchTexts ??= ids.map((id, row) => folded(`${id} ${names[row]}`));
  const words = folded(state.query).split(/\s+/);
  return rows.filter((row) => words.every((word) => searchTexts[row].includes(word)));
}

const typicalityOf = (row) => data.members.typicality[row].toFixed(2);

function roleOf(row) {
  const roles = [];
  if (data.members.bridges_to[row] >= 0) {
    roles.push(`bridge to ${data.members.bridges_to[row]}`);
  }
  if (data.members.outlier[row]) {
    roles.push("outlier");
  }
  return roles.join(", ");
}
