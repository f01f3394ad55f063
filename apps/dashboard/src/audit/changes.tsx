import { fieldsOfChange, outcomeOfChange, type AuditChange, type AuditEntryView } from '@convoke/contracts';
import { DiffView } from '../ui/diff-view';
import { plural, words } from '../ui/format';
import { Table } from '../ui/table';

const textOf = (value: unknown): string =>
  typeof value === 'string'
    ? value
    : Array.isArray(value)
      ? value.map(textOf).join(', ')
      : (JSON.stringify(value) ?? '');

const Value = ({ of }: { of: unknown }) =>
  of === undefined || of === '' ? (
    <span className="muted">{of === '' ? 'empty' : 'not set'}</span>
  ) : (
    textOf(of)
  );

export const titleOf = (change: AuditChange): string =>
  `${change.kind === 'mcp_server' ? 'MCP server' : words(change.kind)} ${change.name} ${outcomeOfChange(change)}`;

function Change({ change }: { change: AuditChange }) {
  const all = fieldsOfChange(change);
  const texts = all.filter(({ before, after }) => (textOf(before) + textOf(after)).trim().includes('\n'));
  const values = all.filter((each) => !texts.includes(each));
  return (
    <div className="stack" role="group" aria-label={titleOf(change)}>
      <strong>{titleOf(change)}</strong>
      {values.length > 0 && (
        <Table<(typeof all)[number]>
          rows={values}
          keyOf={({ field }) => field}
          columns={{
            Field: ({ field }) => <code>{field}</code>,
            ...(change.before && { Before: ({ before }) => <Value of={before} /> }),
            ...(change.after && { After: ({ after }) => <Value of={after} /> }),
          }}
        />
      )}
      {texts.map(({ field, before, after }) => (
        <div key={field} className="stack">
          <span>
            <code>{field}</code>
          </span>
          <DiffView before={textOf(before)} after={textOf(after)} />
        </div>
      ))}
      {change.fields_left_out && (
        <small>{plural(change.fields_left_out, 'more field')} changed, beyond what an entry holds.</small>
      )}
    </div>
  );
}

/** Before and after, or for a decision what was noted with it. */
export function Changes({ entry: { changes, changes_left_out, detail } }: { entry: AuditEntryView }) {
  const noted = Object.entries(detail).filter(([, value]) => value !== null);
  return (
    <div className="audit-changes">
      {changes.map((change, index) => (
        <Change key={index} change={change} />
      ))}
      {changes_left_out && (
        <small>{plural(changes_left_out, 'more thing')} changed, beyond what an entry holds.</small>
      )}
      {changes.length === 0 && noted.length === 0 && <p className="muted">Nothing more was recorded.</p>}
      {changes.length === 0 && noted.length > 0 && (
        <dl className="facts">
          {noted.map(([name, value]) => (
            <div key={name}>
              <dt>{words(name)}</dt>
              <dd>{textOf(value)}</dd>
            </div>
          ))}
        </dl>
      )}
    </div>
  );
}
