import { useLayoutEffect, useRef, type ReactNode } from 'react';
import { eachFrame } from '../api/each-frame';
import { hold, refuseIfHeld } from './stray-clicks';

/** A smaller shift leaves the same button under the pointer. */
const SHIFT_PX = 8;

/** Scrolling changes only the first. What grows above a chat that keeps to its end changes only the second. */
function topsOf(element: Element): [inWindow: number, inPage: number] {
  const { top } = element.getBoundingClientRect();
  let scrolled = 0;
  for (let each = element.parentElement; each; each = each.parentElement) scrolled += each.scrollTop;
  return [top, top + scrolled];
}

function holdWhileMoving(area: HTMLElement): () => void {
  const holdAll = () => area.querySelectorAll('button:not(dialog *)').forEach(hold);
  let last = topsOf(area);
  const look = () => {
    const now = topsOf(area);
    if (now.every((top, at) => Math.abs(top - (last[at] as number)) > SHIFT_PX)) holdAll();
    last = now;
  };
  const lookSoon = eachFrame(look);
  const observer = new MutationObserver(lookSoon);
  observer.observe(document.body, { childList: true, subtree: true, characterData: true });
  const ended = new AbortController();
  const options = { capture: true, signal: ended.signal };
  for (const type of ['scroll', 'toggle', 'load']) document.addEventListener(type, lookSoon, options);
  addEventListener('resize', look, options);
  // A click can come before the next frame.
  area.addEventListener('click', (event) => (look(), refuseIfHeld(event)), options);
  holdAll();
  return () => {
    observer.disconnect();
    ended.abort();
  };
}

/** Its buttons take no click just after they have appeared or moved, so that nobody decides what they have not read. */
export function Steady({ className, children }: { className?: string; children: ReactNode }) {
  const ref = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => holdWhileMoving(ref.current as HTMLElement), []);
  return (
    <div ref={ref} className={className}>
      {children}
    </div>
  );
}
