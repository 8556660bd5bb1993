// A click is lost if its button moves before it is let go, as when a finding appears above it.
import { options } from "preact";

export function holdStillWhilePressed(): void {
  let released = Promise.resolve();
  let release: (() => void) | undefined;
  options.debounceRendering = (draw) => void released.then(draw);
  addEventListener("pointerdown", ({ button, target }) => {
    release?.();
    if (button === 0 && target instanceof Element && target.closest("a, button, .check")) released = new Promise((resolve) => (release = resolve));
  });
  // The timer lets the click go first.
  for (const end of ["pointerup", "pointercancel", "contextmenu", "blur"]) addEventListener(end, () => release && setTimeout(release));
}
