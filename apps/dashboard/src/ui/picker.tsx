import { useState, type ReactNode } from 'react';
import { DraftScope } from './draft';
import { VirtualList } from './virtual-list';

const ROW_PX = 54;

interface Props<T> {
  label: string;
  items: T[];
  keyOf: (item: T) => string;
  entry: (item: T) => [name: string, detail: ReactNode];
  children: (item: T) => ReactNode;
}

/** A list beside the one item that is picked from it. */
export function Picker<T>({ label, items, keyOf, entry, children }: Props<T>) {
  const [key, pick] = useState(items[0] && keyOf(items[0]));
  const picked = items.find((item) => keyOf(item) === key) ?? items[0];
  return (
    <div className="split">
      <div className="picker">
        <VirtualList label={label} items={items} rowPx={ROW_PX} keyOf={keyOf}>
          {(item) => {
            const [name, detail] = entry(item);
            return (
              <button
                className="bare entry"
                title={name}
                aria-current={item === picked}
                onClick={() => pick(keyOf(item))}
              >
                <strong className="clip">{name}</strong>
                <small className="clip">{detail}</small>
              </button>
            );
          }}
        </VirtualList>
      </div>
      <div className="card">
        {picked && (
          <DraftScope key={keyOf(picked)} name={keyOf(picked)}>
            {children(picked)}
          </DraftScope>
        )}
      </div>
    </div>
  );
}
