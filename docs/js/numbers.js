// Numbers as `wording.py` writes them, for tooltips. Sending the words for every point would
// double each frame. A test holds the two to the same answers.

const SUPERSCRIPT = "⁰¹²³⁴⁵⁶⁷⁸⁹";

const minus = (/** @type {string} */ text) => text.replace("-", "−");

function scientific(/** @type {number} */ value) {
  const [mantissa, exponent] = value.toExponential(1).split("e");
  const raised = String(Number(exponent)).replace(/\d/g, (digit) => SUPERSCRIPT[Number(digit)]);
  return `${minus(mantissa)}×10${raised.replace("-", "⁻")}`;
}

/** 2.356, 26.4, 559,100, 3.1×10⁷ or 2.0×10⁻⁵. */
export function precise(/** @type {number} */ value) {
  const size = Math.abs(value);
  if (size === 0) return "0";
  if (size < 0.001 || size >= 1e6) return scientific(value);
  const digits = value.toFixed(size >= 99.95 ? 0 : size >= 9.995 ? 1 : 3);
  return minus(size < 999 ? digits : digits.replace(/\B(?=(\d{3})+$)/g, ","));
}
