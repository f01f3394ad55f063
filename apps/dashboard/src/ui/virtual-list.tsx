import { useVirtualizer } from '@tanstack/react-virtual';
import { useCallback, useLayoutEffect, useRef, type ReactNode } from 'react';

interface Props<T> {
  label: string;
  items: T[];
  rowPx: number;
  keyOf: (item: T) => string;
  /** Keeps the last row in view, unless the reader has scrolled away from it. */
  followsEnd?: boolean;
  /** The index of a row to scroll to, when it changes. */
  inView?: number;
  children: (item: T) => ReactNode;
}

/** Draws only the rows that are in view. All have one height. */
export function VirtualList<T>({ label, items, rowPx, keyOf, followsEnd, inView = -1, children }: Props<T>) {
  const ref = useRef<HTMLDivElement>(null);
  const atEnd = useRef(true);
  const virtualizer = useVirtualizer({
    count: items.length,
    getScrollElement: () => ref.current,
    estimateSize: useCallback(() => rowPx, [rowPx]),
    overscan: 6,
  });
  useLayoutEffect(() => {
    if (followsEnd && atEnd.current) ref.current?.scrollTo({ top: items.length * rowPx });
  }, [followsEnd, items.length, rowPx]);
  useLayoutEffect(() => {
    if (inView >= 0) virtualizer.scrollToIndex(inView);
  }, [inView, virtualizer]);
  return (
    <div
      ref={ref}
      className="virtual"
      onScroll={({
        currentTarget: { scrollTop, scrollHeight, clientHeight },
        currentTarget: { dataset },
      }) => {
        // Rows can arrive between a scroll and its event, so only a move upwards leaves the end.
        if (scrollHeight - scrollTop - clientHeight < rowPx) atEnd.current = true;
        else if (scrollTop < Number(dataset.top)) atEnd.current = false;
        dataset.top = String(scrollTop);
      }}
    >
      <ul aria-label={label} style={{ height: items.length * rowPx }}>
        {virtualizer.getVirtualItems().map(({ index, start }) => (
          <li
            key={keyOf(items[index] as T)}
            aria-posinset={index + 1}
            aria-setsize={items.length}
            style={{ height: rowPx, top: start }}
          >
            {children(items[index] as T)}
          </li>
        ))}
      </ul>
    </div>
  );
}
