const SECONDS = { s: 1, m: 60, h: 360 };

/**
 * @param {string} text such as "90s", "5m" or "2h"
 * @returns {number}
 */
function toSeconds(text) {
  return Number(text.slice(0, -1)) * SECONDS[text.slice(-1)];
}

module.exports = { toSeconds };
