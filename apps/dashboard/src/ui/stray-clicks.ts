/** Longer than a double-click, and than the time that it takes to notice a change and hold a finger back. */
const HOLD_MS = 600;
/** How long after a click its effect may still move another button under the pointer. */
const WATCH_MS = 30_000;
/** A pointer that stays within this is at rest. */
const REST_PX = 12;

const held = new WeakMap<Element, number>();

/** The button takes no click for a moment, and says so. */
export function hold(button: Element): void {
  if (!held.has(button) && button.ariaDisabled === 'true') return;
  clearTimeout(held.get(button));
  button.ariaDisabled = 'true';
  const release = () => {
    held.delete(button);
    button.ariaDisabled = null;
  };
  held.set(button, setTimeout(release, HOLD_MS));
}

export function refuseIfHeld(event: Event): void {
  const button = buttonOf(event.target);
  if (!button || !held.has(button)) return;
  event.preventDefault();
  event.stopImmediatePropagation();
}

const buttonOf = (target: EventTarget | null) =>
  target instanceof Element ? target.closest('button') : null;

/** While the pointer rests where it has clicked, any other button that comes under it is held. */
function watchUnder({ clientX: x, clientY: y }: MouseEvent, clicked: Element): () => void {
  let last: Element | null = clicked;
  const observer = new MutationObserver(() => {
    const button = buttonOf(document.elementFromPoint(x, y));
    if (button && button !== last && button !== clicked) hold(button);
    last = button;
  });
  const moved = ({ clientX, clientY }: PointerEvent) =>
    void (Math.hypot(clientX - x, clientY - y) > REST_PX && stop());
  const stop = () => {
    observer.disconnect();
    clearTimeout(timer);
    removeEventListener('pointermove', moved);
  };
  const timer = setTimeout(stop, WATCH_MS);
  observer.observe(document.body, { childList: true, subtree: true });
  addEventListener('pointermove', moved);
  return stop;
}

/** On every screen, one gesture presses one button, however the rows shift under it. Returns what ends this. */
export function refuseStrayClicks(): () => void {
  const ended = new AbortController();
  const options = { capture: true, signal: ended.signal };
  let stopWatching = () => {};
  addEventListener(
    'click',
    (event) => {
      refuseIfHeld(event);
      const button = buttonOf(event.target);
      // A click that the keyboard made has no count, and no place.
      if (!button || event.detail === 0) return;
      stopWatching();
      stopWatching = watchUnder(event, button);
    },
    options,
  );
  addEventListener(
    'keydown',
    (event) => {
      if (event.key === 'Enter' && event.repeat && !(event.target instanceof HTMLTextAreaElement))
        event.preventDefault();
    },
    options,
  );
  return () => {
    ended.abort();
    stopWatching();
  };
}
