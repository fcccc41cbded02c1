// Replacing the clusters' names, and saving them in a table or in a copy of the page.

// Text that a spreadsheet could run, as `graphclust.data.writing` escapes and unescapes it.
const FORMULA = /^\s*(=|[-+@].*[(|!])/s;

function showNames(page) {
  for (const place of page.querySelectorAll("[data-name-of]")) {
    place.textContent = nameOf(place.dataset.nameOf);
  }
}

/** Let the reader edit a name in its card. Enter or leaving the field keeps it, and Escape does not. */
function editName(card, number, onRenamed) {
  const input = element("input", { value: nameOf(number), ariaLabel: `Name of cluster ${number}` });
  input.onkeydown = (event) => {
    // Enter also ends the composing of a Chinese or Japanese word.
    if (event.isComposing || !["Enter", "Escape"].includes(event.key)) {
      return;
    }
    if (event.key === "Escape") {
      input.value = "";
    }
    input.blur();
  };
  input.onblur = () => {
    data.clusters[number].name = input.value.trim() || nameOf(number);
    input.remove();
    showNames(document);
    onRenamed();
  };
  card.querySelector("h3").after(input);
  input.focus();
  input.select();
}

function saveNames() {
  const quoted = (text) => `"${(FORMULA.test(text) ? `'${text}` : text).replaceAll('"', '""')}"`;
  const lines = Object.entries(data.clusters).map(([number, { name }]) => `${number},${quoted(name)}\n`);
  // The byte order mark tells Excel that the file is UTF-8.
  download("names.csv", "text/csv", `\ufeffcluster,name\n${lines.join("")}`);
}

function savePage() {
  const copy = untouchedPage.cloneNode(true);
  showNames(copy);
  copy.querySelector("#data").textContent = JSON.stringify(data).replaceAll("<", "\\u003c");
  download("report.html", "text/html", `<!doctype html>\n${copy.outerHTML}`);
}
