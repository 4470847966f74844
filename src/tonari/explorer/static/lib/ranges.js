// Brings the settings of an address within what the view's controls offer, and says what it changed.

import { stepsOf } from "./controls.js";

const SHARED_RANGES = { seed: [0, 2 ** 32 - 2] };

const shown = (value) => (typeof value === "number" ? value.toLocaleString("en") : `“${value}”`);

/** What a setting may be: its `choices`, or from `low` to `high`. Null if anything goes. */
function allowed(root, name, ranges) {
  const [low, high, isFractional] = ranges[name] ?? SHARED_RANGES[name] ?? [];
  if (low !== undefined) return { low, high, isWhole: !isFractional };
  const controls = [...root.querySelectorAll(`[name="${name}"]`)];
  if (controls[0]?.type === "range") {
    const { min, max, step } = controls[0];
    const values = stepsOf(controls[0]) ?? [min, Number(min) + Number(step || 1), max].map(Number);
    return { low: values[0], high: values.at(-1), isWhole: values.every(Number.isInteger) };
  }
  const offers = controls.flatMap((each) => (each.type === "radio" ? each : [...(each.options ?? [])]));
  return offers.length ? { choices: offers.map((each) => each.value) } : null;
}

function fitted(value, fallback, { choices, low, high, isWhole }) {
  if (choices) return choices.includes(String(value)) ? value : fallback;
  if (Number.isNaN(value)) return fallback;
  return Math.min(Math.max(isWhole ? Math.round(value) : value, low), high);
}

/** Returns the values to use, and a sentence for each that differs. `ranges` are by name. */
export function withinRanges(root, values, defaults, ranges) {
  const [mended, remarks] = [{ ...values }, []];
  for (const [name, value] of Object.entries(values)) {
    const range = value !== defaults[name] && allowed(root, name, ranges);
    if (range) mended[name] = fitted(value, defaults[name], range);
    if (Object.is(mended[name], value)) continue;
    const offer = range.choices
      ? `one of ${range.choices.join(", ")}`
      : `a ${range.isWhole ? "whole " : ""}number from ${shown(range.low)} to ${shown(range.high)}`;
    remarks.push(`In the address, “${name}” must be ${offer}. So it is now ${shown(mended[name])}.`);
  }
  return [mended, remarks];
}
