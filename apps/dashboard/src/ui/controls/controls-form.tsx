import { ChevronRight } from 'lucide-react';
import { useState, type ComponentProps, type ReactNode } from 'react';
import { useKept } from '../draft';
import { Form } from '../form';
import type { Fields, Section } from './control';
import { Controls } from './controls';
import { edited, isLost, keyOf, patchBetween, type Edits } from './values';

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
      {shown.map((section) => (
        <Fold key={section.title} section={section} edits={edits}>
          <Controls of={section.controls} stored={stored} edits={edits} onEdit={setEdits} prefix={prefix} />
        </Fold>
      ))}
    </Form>
  );
}

/** By title. A form is drawn anew after each save, which must not close what a person has opened. */
const opened = new Set<string>();

function Fold({ section, edits, children }: { section: Section; edits: Edits; children: ReactNode }) {
  const { title, about, folded, controls } = section;
  const [open] = useState(
    !folded || opened.has(title) || controls.some((each) => keyOf(each) in edits || isLost(each, edits)),
  );
  if (!title) return children;
  return (
    <details
      className="section"
      open={open}
      onToggle={({ currentTarget }) =>
        folded && void (currentTarget.open ? opened.add(title) : opened.delete(title))
      }
    >
      <summary>
        <ChevronRight />
        <h2>{title}</h2>
        <small>{about}</small>
      </summary>
      {children}
    </details>
  );
}
