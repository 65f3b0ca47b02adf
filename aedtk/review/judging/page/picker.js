// Asks for a class. It gives null if the dialog is dismissed.

import { $, element } from "./dom.js";

const MOST_CHOICES = 100;

export function pickClass(title, classes) {
  const [dialog, input, choices] = [$("dialog"), $("dialog input"), $("#choices")];
  const choice = (label, text = label) => element("button", { onclick: () => dialog.close(label) }, text);

  input.oninput = () => {
    const typed = input.value.trim();
    const isTyped = (label) => label.toLowerCase() === typed.toLowerCase();
    const found = classes.filter((label) => label.toLowerCase().includes(typed.toLowerCase()));
    found.sort((one, other) => isTyped(other) - isTyped(one));
    choices.replaceChildren(...found.slice(0, MOST_CHOICES).map((label) => choice(label)));
    if (typed && !found.some(isTyped)) choices.append(choice(typed, `New class: ${typed}`));
  };
  dialog.onkeydown = (event) => {
    const focused = event.target === input ? choices.firstChild : event.target;
    if (event.key === "Enter" && !event.isComposing) focused?.click();
    else if (event.key === "ArrowDown") focused?.nextSibling?.focus();
    else if (event.key === "ArrowUp") (focused?.previousSibling ?? input).focus();
    else return;
    event.preventDefault();
  };
  $("#picker-title").textContent = title;
  input.value = dialog.returnValue = "";
  input.oninput();
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue || null)));
}
