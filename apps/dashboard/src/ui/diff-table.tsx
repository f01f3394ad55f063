import type { DiffHunk } from '@convoke/contracts';
import { Fragment, useCallback, useMemo, type KeyboardEvent, type ReactNode } from 'react';
import { Decoration, Diff, getChangeKey, Hunk, type RenderGutter, type RenderToken } from 'react-diff-view';
import { drawnHunks, type DiffLine } from './diff-hunks';
import { tokensOf, type Highlighting } from './diff-tokens';

const SIGNS = { insert: '+', delete: '-', normal: '' };
const STEPS: Partial<Record<string, number>> = { ArrowDown: 1, ArrowUp: -1, PageDown: 20, PageUp: -20 };

interface Props {
  hunks: DiffHunk[];
  sideBySide?: boolean;
  highlighting?: Highlighting;
  /** Makes each line's number a button. */
  comment?: (line: DiffLine) => void;
  /** What goes under a line. */
  below?: (line: DiffLine) => ReactNode;
  /** What goes above them all. */
  above?: (lines: DiffLine[]) => ReactNode;
}

const renderToken: RenderToken = (token, renderDefault, index) =>
  token.type === 'invisible' || token.type === 'ending'
    ? renderDefault({ ...token, className: `diff-${token.type}` }, index)
    : renderDefault(token, index);

/** The lines are one stop for Tab, and the arrows move among them. */
function moveAmongLines(event: KeyboardEvent<HTMLElement>): void {
  const step = STEPS[event.key];
  if (!step) return;
  const buttons = [...event.currentTarget.querySelectorAll<HTMLElement>('.line-number')];
  const from = buttons.indexOf(event.target as HTMLElement);
  if (from < 0) return;
  event.preventDefault();
  buttons[Math.max(0, Math.min(buttons.length - 1, from + step))]?.focus();
}

export function DiffTable({ hunks: given, sideBySide = false, highlighting, comment, below, above }: Props) {
  const drawn = useMemo(() => drawnHunks(given, sideBySide), [given, sideBySide]);
  const tokens = useMemo(() => tokensOf(drawn, highlighting), [drawn, highlighting]);
  const { hunks, lines, hasInvisible } = drawn;
  const renderGutter = useCallback<RenderGutter>(
    ({ change, side, renderDefault }) => {
      const line = lines.get(change) as DiffLine;
      const hasSign = sideBySide || side === 'new';
      return (
        <>
          {comment && side === line.side ? (
            <button
              type="button"
              className="line-number"
              tabIndex={change === hunks[0]?.changes[0] ? 0 : -1}
              aria-label={`Comment on ${side === 'old' ? 'removed line' : 'line'} ${line.line}`}
              data-line={`${side} ${line.line}`}
              onClick={() => comment(line)}
            >
              {line.line}
            </button>
          ) : (
            renderDefault()
          )}
          {hasSign && <span className="diff-sign">{SIGNS[change.type]}</span>}
        </>
      );
    },
    [hunks, lines, sideBySide, comment],
  );
  const widgets = Object.fromEntries(
    below ? [...lines].map(([change, line]) => [getChangeKey(change), below(line)]) : [],
  );
  return (
    <div onKeyDown={moveAmongLines}>
      {hasInvisible && (
        <p className="notice warn">
          This text has invisible characters, or some that reorder a line. Each is spelled out, as in{' '}
          <code>{'\\u{200b}'}</code>.
        </p>
      )}
      {above?.([...lines.values()])}
      <Diff
        diffType="modify"
        viewType={sideBySide ? 'split' : 'unified'}
        optimizeSelection
        {...{ hunks, tokens, widgets, renderGutter, renderToken }}
      >
        {(all) =>
          all.map((hunk) => (
            <Fragment key={hunk.content}>
              <Decoration>{hunk.content}</Decoration>
              <Hunk hunk={hunk} />
            </Fragment>
          ))
        }
      </Diff>
    </div>
  );
}
