// Building the page's elements. Users' text is only ever added as text, and never parsed as HTML.
"use strict";

// The page as it was before any script changed it, from which a copy can be saved.
const untouchedPage = document.documentElement.cloneNode(true);

const byId = (id) => document.getElementById(id);
const thousands = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${thousands(count)} ${noun}${count === 1 ? "" : "s"}`;

/** Make an element with these properties. Each of `children` is an element or a text. */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function button(label, onclick, properties = {}) {
  return element("button", { type: "button", onclick, ...properties }, label);
}

/** A cluster's number beside a dot of its colour. Noise has only the dot. */
function clusterNumber(number) {
  const dot = element("span", { className: "dot", ariaHidden: "true" }, "●");
  dot.style.color = colourOf(number);
  return element("span", { className: "cluster" }, dot, isNoise(number) ? "" : `\u00a0${number}`);
}

function download(fileName, mediaType, text) {
  const href = URL.createObjectURL(new Blob([text], { type: mediaType }));
  element("a", { href, download: fileName }).click();
}
