// Formats shares, counts and ticks. Amounts, such as prices, come as text from the server.

export const percent = (fraction, decimals = 1) => `${(100 * fraction).toFixed(decimals)}%`;

export const whole = (number) => Math.round(number).toLocaleString("en");

/** Labels for an axis's ticks, with the fewest digits that show each one's value. */
export function tickLabels(values) {
  const tolerance = Math.abs(values[1] - values[0]) / 1000 || 0;
  const fits = (digits) => values.every((value) => Math.abs(value.toPrecision(digits) - value) <= tolerance);
  const digits = [4, 6, 9, 12].find(fits) ?? 15;
  return values.map((value) => value.toLocaleString("en", { maximumSignificantDigits: digits }).replace("-", "−"));
}

export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

export const rounded = (number, decimals) => Number(number.toFixed(decimals));
