// Formats numbers as text.

export const percent = (fraction, decimals = 1) => `${(100 * fraction).toFixed(decimals)}%`;

export const whole = (number) => Math.round(number).toLocaleString("en");

export const short = (number) =>
  number.toLocaleString("en", { maximumSignificantDigits: 4 }).replace("-", "−");

export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

export const rounded = (number, decimals) => Number(number.toFixed(decimals));
