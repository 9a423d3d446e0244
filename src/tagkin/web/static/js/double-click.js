// Keeps the second half of a double-click from acting on whatever the first half brought up.

const DOUBLE_CLICK_MS = 450;
let lastAdvanceTime = -Infinity;

// `detail` counts the clicks within the system's double-click time. A `data-repeats` control is
// harmless to repeat.
document.addEventListener(
  "click",
  (event) => {
    const control = event.target.closest("button, a");
    if (event.detail < 2 || !control || "repeats" in control.dataset) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);

/** Wrap an action that decides and moves on, so that it ignores a quick second activation. */
export function guardAdvance(runAction) {
  return (...args) => {
    if (performance.now() - lastAdvanceTime < DOUBLE_CLICK_MS) return;
    lastAdvanceTime = performance.now();
    return runAction(...args);
  };
}
