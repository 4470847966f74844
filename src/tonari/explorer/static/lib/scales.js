// Maps a chart's values to pixels and back, and chooses round values to label.

/** The least of 1, 2, 5, 10, 20… times a power of ten that is at least `size`. */
function roundAbove(size) {
  const power = 10 ** Math.floor(Math.log10(size));
  return [1, 2, 5, 10].map((digit) => digit * power).find((round) => round >= size);
}

export function linearTicks(low, high, most) {
  const step = roundAbove((high - low) / most);
  const [first, last] = [Math.ceil(low / step - 1e-9), Math.floor(high / step + 1e-9)];
  return Array.from({ length: last - first + 1 }, (_, at) => (first + at) * step + 0);
}

function logTicks(low, high, most) {
  const powers = Array.from({ length: Math.floor(Math.log10(high)) + 1 }, (_, at) => 10 ** at);
  const choices = [[1, 2, 3, 5], [1, 2, 5], [1, 3], [1]].map((digits) =>
    powers
      .flatMap((power) => digits.map((digit) => digit * power))
      .filter((tick) => low <= tick && tick <= high),
  );
  return choices.find((ticks) => ticks.length <= most) ?? choices.at(-1);
}

/** A logarithmic scale is for counts, from 1 up. */
export function scale([low, high], [from, to], isLog = false) {
  const [warp, unwarp] = isLog ? [Math.log, Math.exp] : [Number, Number];
  const stretch = (to - from) / (warp(high) - warp(low));
  return {
    pixelOf: (value) => from + (warp(value) - warp(low)) * stretch,
    valueOf: (pixel) => Math.min(Math.max(unwarp(warp(low) + (pixel - from) / stretch), low), high),
    ticks: (most) => (isLog ? logTicks : linearTicks)(low, high, most),
  };
}
