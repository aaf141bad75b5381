// Shows a program's starting values, then one change at a time, and then asks for the final values.
// The browser turns the cards itself, so that a line costs no round trip and no step of its history.

const element = (name, properties) => Object.assign(document.createElement(name), properties);

function answerBox(name) {
  const label = element("label", { textContent: `${name} = ` });
  const rules = { required: true, pattern: "[0-9]+", maxLength: 3, inputMode: "numeric", title: "A whole number" };
  label.append(element("input", { ariaLabel: name, ...rules }));
  return label;
}

function deal(form, { title, tint, names, opening, changes }, onAnswer) {
  const find = (selector) => form.querySelector(selector);
  const inputs = () => [...form.querySelectorAll("input")];
  let turned = 0;

  function draw() {
    const isAsking = turned > changes.length;
    const lines = turned === 0 ? opening : changes.slice(turned - 1, turned);
    find(".card").replaceChildren(...lines.map((line) => element("span", { textContent: line })));
    find(".card").classList.toggle("opening", turned === 0);
    find(".card").hidden = isAsking;
    find(".boxes").replaceChildren(...(isAsking ? names.map(answerBox) : []));
    find(".boxes").hidden = !isAsking;
    find(".bar").style.width = `${(100 * turned) / (changes.length + 1)}%`;

    let words = [`Line ${opening.length + turned} of ${opening.length + changes.length}`, "There is no going back.", "Next line"];
    if (turned === 0) words = [`Lines 1 to ${opening.length}`, "Remember these, or write them down.", "Next line"];
    if (isAsking) words = ["Your answer", "What does each hold now?", "Check"];
    [find(".count").textContent, find(".hint").textContent, find("button").textContent] = words;
  }

  form.onsubmit = (event) => {
    event.preventDefault();
    if (turned > changes.length) {
      // The boxes are about to go, and the keyboard's focus would go with them.
      find("button").focus();
      onAnswer(inputs().map((input) => input.value));
    } else {
      turned += 1;
      draw();
      inputs()[0]?.focus();
    }
  };
  form.style.setProperty("--tint", tint);
  find(".title").textContent = title;
  draw();
}

export default function ({ parentElement, data, setTriggerValue }) {
  const form = parentElement.querySelector("form");
  if (form.dealt === JSON.stringify(data)) return;
  form.dealt = JSON.stringify(data);
  deal(form, data, (values) => setTriggerValue("answer", { round: data.round, values: values.join("-") }));
}
