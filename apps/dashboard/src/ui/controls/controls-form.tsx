import { ChevronRight } from 'lucide-react';
import type { ComponentProps } from 'react';
import { useKept } from '../draft';
import { Form } from '../form';
import type { Fields, Section } from './control';
import { Controls } from './controls';
import { edited, patchBetween, type Edits } from './values';

type Props = Omit<ComponentProps<typeof Form>, 'save' | 'children'> & {
  /** Given the edits so far, for choices that depend on them. A section with no title is drawn bare. */
  sections: (edits: Edits) => Section[];
  stored: Fields;
  /** Gets only what the person changed, as a merge patch, and also the whole new value. */
  save: (patch: Fields, value: Fields) => Promise<unknown>;
  prefix?: string;
};

/** A form of sections that are described as data. */
export function ControlsForm({ sections, stored, save, prefix, ...form }: Props) {
  const [edits, setEdits] = useKept<Edits>('edits', {});
  const shown = sections(edits);
  function saveEdits() {
    const all = shown.flatMap(({ controls }) => controls);
    const value = edited(all, stored, edits, prefix);
    return save(patchBetween(stored, value), value);
  }
  return (
    <Form {...form} save={saveEdits}>
      {shown.map(({ title, about, folded, controls }) => {
        const body = (
          <Controls
            key={title}
            of={controls}
            stored={stored}
            edits={edits}
            onEdit={setEdits}
            prefix={prefix}
          />
        );
        return title ? (
          <details key={title} className="section" open={!folded}>
            <summary>
              <ChevronRight />
              <h2>{title}</h2>
              <small>{about}</small>
            </summary>
            {body}
          </details>
        ) : (
          body
        );
      })}
    </Form>
  );
}
