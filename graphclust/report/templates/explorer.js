// Starts the part of the page that can be explored, and keeps its pieces in step with `state`.

const nodeMap = new NodeMap();
const linkView = new LinkView();
const memberTable = data.members && new MemberTable();

/** Change what the reader has chosen, and show the result. */
function change(choices) {
  const changesLevel = "parent" in choices && choices.parent !== state.parent;
  Object.assign(state, choices);
  const matches = memberTable && matchingMembers();
  const isSearching = state.query !== "" || state.role !== "";
  memberTable?.update(matches);
  nodeMap.update(isSearching ? matches : null);
  if (changesLevel) {
    nodeMap.figure.reset.emit();
  }
  linkView.update();
  for (const entry of byId("legend").querySelectorAll(".entry")) {
    entry.ariaPressed = `${entry.value === state.chosen}`;
  }
}

/** Show the parts of the cluster `parent`, or with "" the top level. */
function showLevel(parent, chosen = null) {
  byId("trail").replaceChildren(...trailTo(parent));
  byId("legend").replaceChildren(...legendOf(parent));
  for (const cards of document.querySelectorAll("[data-parts-of]")) {
    cards.hidden = cards.dataset.partsOf !== parent;
  }
  change({ parent, chosen });
}

function trailTo(parent) {
  const titleOf = (number) => (number === "" ? "All clusters" : `${number} ${nameOf(number)}`);
  const path = pathOf(parent);
  const above = path.map((_, depth) => path.slice(0, depth).join(".")).filter((number) => number in data.views);
  const steps = above.flatMap((number) => [button(titleOf(number), () => showLevel(number)), " › "]);
  return [...steps, element("bdi", {}, titleOf(parent))];
}

function legendOf(parent) {
  const numbers = [...data.views[parent].parts];
  const noise = partOf(parent, -1);
  if (rowsIn((data.members ?? data.map).levels, noise).length > 0) {
    numbers.push(noise);
  }
  return numbers.map((number) => {
    const choose = () => change({ chosen: state.chosen === number ? null : number });
    const entry = button(clusterNumber(number), choose, { className: "entry", value: number });
    const size = isNoise(number) ? "" : thousands(data.clusters[number].size);
    entry.append(element("bdi", {}, nameOf(number)), element("span", { className: "faint" }, size));
    const item = element("li", {}, entry);
    if (number in data.views) {
      const properties = { className: "down", ariaLabel: `Go down into cluster ${number}` };
      item.append(button("Parts ›", () => showLevel(number), properties));
    }
    return item;
  });
}

function addCardActions(actions) {
  const number = actions.dataset.actionsOf;
  const thenScroll = (act) => () => {
    act();
    byId("explorer").scrollIntoView();
  };
  const refresh = () => showLevel(state.parent, state.chosen);
  actions.append(button("Rename", () => editName(actions.parentElement, number, refresh)));
  if (memberTable) {
    actions.append(button("Members", thenScroll(() => change({ chosen: number }))));
  }
  if (number in data.views) {
    actions.append(button("Parts", thenScroll(() => showLevel(number))));
  }
}

if (memberTable) {
  byId("search").oninput = (event) => change({ query: event.target.value.trim() });
  byId("role").onchange = (event) => change({ role: event.target.value });
}
if (data.views[""].parts.length > 0) {
  byId("save-page").onclick = savePage;
  byId("save-names").onclick = saveNames;
}
document.querySelectorAll("[data-actions-of]").forEach(addCardActions);
showLevel("");
Promise.all([Bokeh.Plotting.show(nodeMap.figure, "#map"), Bokeh.Plotting.show(linkView.figure, "#links")]).then(() => {
  document.body.dataset.drawn = "true";
});
