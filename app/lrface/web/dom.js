// Everything is built from nodes, never from HTML strings, so users' text stays text.

export const find = (selector) => document.querySelector(selector);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}

export function showProblem(message) {
  Object.assign(find("#problem"), { textContent: message, hidden: !message });
}

/** An event handler whose failure is shown to the user. */
export const guarded = (action) => async (...values) => {
  showProblem("");
  try {
    await action(...values);
  } catch (error) {
    showProblem(error.message);
  }
};

export const button = (label, action, className = "") =>
  element("button", { type: "button", className, onclick: guarded(action) }, label);

export const count = (number, one, many = `${one}s`) => `${number.toLocaleString()} ${number === 1 ? one : many}`;
