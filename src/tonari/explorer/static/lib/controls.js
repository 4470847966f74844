// Keeps each form control and the setting of the same `name` in step.
//
// A slider with `data-steps` moves through the listed values. Its label's <output> shows the value,
// or the slider's `data-zero` text in place of 0. A button with `data-next` adds 1 to that setting.

export function stepsOf(control) {
  return control.dataset.steps?.trim().split(/\s+/).map(Number);
}

function read(control, like) {
  if (control.type === "checkbox") return control.checked;
  const steps = stepsOf(control);
  if (steps) return steps[control.value];
  return typeof like === "number" ? Number(control.value) : control.value;
}

function writeSlider(slider, value) {
  const steps = stepsOf(slider);
  if (steps) slider.max = steps.length - 1;
  slider.value = steps ? steps.findLastIndex((step) => step <= value) : value;
  slider.ariaValueText = (value === 0 && slider.dataset.zero) || value.toLocaleString("en");
  const output = slider.closest("label")?.querySelector("output");
  if (output) output.value = slider.ariaValueText;
}

function write(control, value) {
  if (control.type === "checkbox") control.checked = value;
  else if (control.type === "radio") control.checked ||= control.value === String(value);
  else if (control.type === "range") writeSlider(control, value);
  else if (control.value !== String(value)) control.value = value; // or a caret would jump
}

export function bindControls(root, settings) {
  root.addEventListener("input", ({ target }) => {
    const like = settings.values[target.name];
    if (like !== undefined) settings.set({ [target.name]: read(target, like) });
  });
  root.addEventListener("click", ({ target }) => {
    const name = target.dataset.next;
    if (name) settings.set({ [name]: (settings.values[name] || 0) + 1 });
  });
  settings.watch((values) => {
    for (const control of root.querySelectorAll("[name]")) write(control, values[control.name]);
  });
}
