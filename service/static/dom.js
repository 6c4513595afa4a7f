// Building the page. Data only ever becomes text nodes and properties, never markup.

export const $ = (selector, within = document) => within.querySelector(selector);

/** An element. A name with a hyphen is set as an attribute, and any other as a property. */
export function el(tag, settings = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(settings)) {
    if (name.includes("-")) node.setAttribute(name, value);
    else node[name] = value;
  }
  node.append(...children.flat().filter(Boolean));
  return node;
}

/** The service's messages and descriptions put names in backticks. */
export function prose(text = "") {
  return text.split("`").map((piece, i) => (i % 2 ? el("code", {}, piece) : piece));
}

export function onSubmit(form, handler) {
  form.onsubmit = (event) => {
    event.preventDefault();
    handler();
  };
}

export const pause = (ms) => new Promise((resume) => setTimeout(resume, ms));

/** For work that replaces its earlier self: each call aborts the signal that the last one gave. */
export function latestOnly() {
  let controller;
  return () => {
    controller?.abort();
    controller = new AbortController();
    return controller.signal;
  };
}
