import { KEPT_SECRET } from '@convoke/contracts';
import { ApiError, type RequestOptions } from '@convoke/sdk';
import { useState } from 'react';
import { stringify } from 'yaml';
import type { Fields, Section } from '../ui/controls/control';
import { ControlsForm } from '../ui/controls/controls-form';
import type { Edits } from '../ui/controls/values';
import { Editing } from '../ui/editing';

interface Props<T> {
  of: T;
  reread: () => Promise<T>;
  /** All that the form shows of it. */
  fieldsOf: (shown: T) => Fields;
  sections: (edits: Edits) => Section[];
  save: (patch: Fields, options: RequestOptions) => Promise<{ warnings?: string[] }>;
}

/** The settings of an agent or a team. It sends only what was changed, and not over another person's change. */
export function SettingsForm<T extends { etag: string; version: number }>({
  of,
  reread,
  fieldsOf,
  sections,
  save,
}: Props<T>) {
  const [warnings, setWarnings] = useState<string[]>([]);
  const textOf = (value: T) => stringify(fieldsOf(value), { sortMapEntries: true });

  /** A tag also moves with what is not on this form, as when a summoning ends. That is no conflict. */
  async function saveOver(shown: T, patch: Fields, options: RequestOptions) {
    try {
      return await save(patch, options);
    } catch (error) {
      const now = error instanceof ApiError && error.status === 412 && (await reread());
      if (!now || textOf(now) !== textOf(shown)) throw error;
      // A credential reads the same whatever it is, so only the version shows a change of one.
      if (now.version !== shown.version && textOf(now).includes(KEPT_SECRET)) throw error;
      return save(patch, { ifMatch: now.etag });
    }
  }
  return (
    <>
      <Editing of={of} reread={reread} textOf={textOf}>
        {(shown, ifUnchanged) => (
          <ControlsForm
            prefix="settings."
            done="Saved. New runs use it."
            stored={fieldsOf(shown)}
            sections={sections}
            save={async (patch) => {
              const reply = await ifUnchanged((options) => saveOver(shown, patch, options));
              setWarnings(reply.warnings ?? []);
            }}
          />
        )}
      </Editing>
      {warnings.length > 0 && (
        <div className="notice warn row warnings" role="status">
          <span className="grow">{warnings.join('\n')}</span>
          <button type="button" onClick={() => setWarnings([])}>
            Got it
          </button>
        </div>
      )}
    </>
  );
}
