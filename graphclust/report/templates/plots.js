// The map of the nodes and the view of the links between clusters, drawn with BokehJS.
// Sizes are in pixels, and were chosen by eye.

const POINT_SIZES = { total: 220, least: 4, most: 11 };
const CIRCLE_SIZES = { least: 14, most: 54 };
const LINE_WIDTHS = { least: 1, most: 12 };
const FADED = 0.12;
// Ringing more matches than this would hide the map. They still stand out from the faded rest.
const MAX_RINGS = 200;
// The view of the links is this many times as wide as its ring of clusters, to leave room for names.
const RING_MARGIN = { x: 3.6, y: 1.3 };
const MAX_LABEL_LENGTH = 38;
const FONT = "system-ui, sans-serif";

const field = (name) => ({ field: name });
const emptySource = (...names) =>
  new Bokeh.ColumnDataSource({ data: Object.fromEntries(names.map((name) => [name, []])) });

/** Replace the data of `source` with a list of objects that have its columns as their keys. */
function fill(source, rows) {
  const columns = Object.keys(source.data).map((name) => [name, rows.map((row) => row[name])]);
  source.data = Object.fromEntries(columns);
}

function bareFigure(properties) {
  const figure = Bokeh.Plotting.figure({
    sizing_mode: "stretch_both",
    x_axis_type: null,
    y_axis_type: null,
    ...properties,
  });
  figure.toolbar.logo = null;
  return figure;
}

/** Show the lines that `linesOf` gives for the row under the pointer. */
function addTooltips(figure, renderer, linesOf) {
  const tooltips = (_, { index }) => {
    const [first, ...rest] = linesOf(index).filter(Boolean);
    const lines = [element("b", {}, first), ...rest.map((line) => element("div", {}, line))];
    return element("div", { className: "tooltip", style: "max-width: 22rem" }, ...lines);
  };
  figure.add_tools(new Bokeh.HoverTool({ renderers: [renderer], tooltips, limit: 1, visible: false }));
}

class NodeMap {
  points = emptySource("x", "y", "colour", "alpha", "size", "row");
  rings = emptySource("x", "y");
  labels = emptySource("x", "y", "text");

  constructor() {
    this.figure = bareFigure({ tools: "pan,box_zoom,wheel_zoom,zoom_in,zoom_out,reset", toolbar_location: "left" });
    const position = { x: field("x"), y: field("y") };
    const dots = this.figure.scatter({
      ...position,
      source: this.points,
      size: field("size"),
      fill_color: field("colour"),
      fill_alpha: field("alpha"),
      line_color: null,
    });
    this.figure.scatter({ ...position, source: this.rings, size: 14, fill_color: null, line_color: "black", line_width: 2 });
    this.figure.text({
      ...position,
      source: this.labels,
      text: field("text"),
      text_font: FONT,
      text_font_size: "13px",
      text_font_style: "bold",
      text_color: "black",
      anchor: "center",
      padding: [2, 4],
      border_radius: 4,
      background_fill_color: "white",
      background_fill_alpha: 0.8,
    });
    addTooltips(this.figure, dots, (index) => this.describe(this.points.data.row[index]));
  }

  describe(row) {
    const number = clusterAt(data.map.levels, row);
    const cluster = isNoise(number) ? nameOf(number) : `Cluster ${number} ${nameOf(number)}`;
    // The members start with the map's nodes, in the same order.
    if (data.members === null || row >= data.members.ids.length) {
      return [cluster];
    }
    const { ids, names } = data.members;
    return [names[row], `Node ${ids[row]}`, cluster, `Typicality ${typicalityOf(row)}`, roleOf(row)];
  }

  /** Draw the level that is shown. `matches` are the rows of the members that were searched for. */
  update(matches) {
    const { x, y, levels } = data.map;
    const rows = rowsIn(levels, state.parent);
    const standingOut = new Set(matches ?? rowsIn(levels, state.chosen ?? state.parent));
    const { total, least, most } = POINT_SIZES;
    const size = Math.min(most, Math.max(least, total / Math.sqrt(rows.length)));
    const pointOf = (row) => {
      const colour = colourOf(clusterAt(levels, row));
      return { x: x[row], y: y[row], colour, alpha: standingOut.has(row) ? 0.9 : FADED, size, row };
    };
    fill(this.points, rows.map(pointOf));

    const ringed = matches !== null && matches.length <= MAX_RINGS ? matches : [];
    const places = ringed.map((row) => data.members.place[row]).filter((place) => place >= 0);
    fill(this.rings, places.map((place) => ({ x: x[place], y: y[place] })));

    // A label could cover the very node that was searched for.
    const labels = ringed.length > 0 ? [] : Object.entries(data.views[state.parent].labels);
    fill(this.labels, labels.map(([part, [x, y]]) => ({ x, y, text: partOf(state.parent, part) })));
  }
}

class LinkView {
  circles = emptySource("x", "y", "size", "colour", "number", "text", "anchor", "offset");
  lines = emptySource("x0", "y0", "x1", "y1", "width", "alpha");

  constructor() {
    this.figure = bareFigure({
      tools: [],
      toolbar_location: null,
      x_range: [-RING_MARGIN.x, RING_MARGIN.x],
      y_range: [-RING_MARGIN.y, RING_MARGIN.y],
    });
    const ends = Object.fromEntries(["x0", "y0", "x1", "y1"].map((name) => [name, field(name)]));
    this.figure.segment({ ...ends, source: this.lines, line_width: field("width"), line_color: "#586474", line_alpha: field("alpha") });
    const position = { x: field("x"), y: field("y"), source: this.circles };
    const circles = this.figure.scatter({ ...position, size: field("size"), fill_color: field("colour"), line_color: "white" });
    this.figure.text({
      ...position,
      text: field("text"),
      text_font: FONT,
      text_font_size: "12px",
      anchor: field("anchor"),
      x_offset: field("offset"),
    });
    addTooltips(this.figure, circles, (index) => this.describe(this.circles.data.number[index]));
  }

  describe(number) {
    const { name, size, linked } = data.clusters[number];
    const links = linked.map(([other, share]) => `${(100 * share).toFixed(1)}% of its edges lead to ${other}`);
    return [`${number} ${name}`, counted(size, "node"), ...links];
  }

  update() {
    const { ring, parts } = data.views[state.parent];
    const circles = new Map(ring.map((number, position) => [number, this.circleOf(number, position, ring)]));
    const links = ring
      .flatMap((number) => data.clusters[number].linked.map(([other, share]) => [number, `${other}`, share]))
      .filter(([, other]) => circles.has(other));
    const largestShare = Math.max(...links.map(([, , share]) => share));
    const lineOf = ([number, other, share]) => {
      const [from, to] = [circles.get(number), circles.get(other)];
      const width = Math.max(LINE_WIDTHS.least, (LINE_WIDTHS.most * share) / largestShare);
      const standsOut = [null, number, other].includes(state.chosen);
      return { x0: from.x, y0: from.y, x1: to.x, y1: to.y, width, alpha: standsOut ? 0.4 : FADED / 2 };
    };
    fill(this.circles, [...circles.values()]);
    fill(this.lines, links.map(lineOf));
    byId("links-sampled").textContent = ring.length < parts.length ? ` Only the ${ring.length} largest clusters are drawn.` : "";
  }

  circleOf(number, position, ring) {
    // The clusters go down the right of the ring and up its left, in rows of equal height, so that
    // their names cannot overlap.
    const nOnRight = Math.ceil(ring.length / 2);
    const isOnRight = position < nOnRight;
    const nOnSide = isOnRight ? nOnRight : ring.length - nOnRight;
    const side = isOnRight ? 1 : -1;
    const y = side * (1 - (2 * (isOnRight ? position : position - nOnRight) + 1) / nOnSide);
    const largestSize = Math.max(...ring.map((other) => data.clusters[other].size));
    const room = Math.min(CIRCLE_SIZES.most, (5 * CIRCLE_SIZES.most) / nOnSide);
    const size = Math.max(CIRCLE_SIZES.least, room * Math.sqrt(data.clusters[number].size / largestSize));
    const label = [...`${number} ${nameOf(number)}`];
    return {
      x: side * Math.sqrt(1 - y * y),
      y,
      size,
      colour: colourOf(number),
      number,
      text: label.length > MAX_LABEL_LENGTH ? `${label.slice(0, MAX_LABEL_LENGTH - 1).join("")}…` : label.join(""),
      anchor: isOnRight ? "center_left" : "center_right",
      offset: side * (size / 2 + 6),
    };
  }
}
