import { ADMIN, humanSchema, Problem, type DefinitionEdit, type Human, type Reach } from '@convoke/contracts';
import type { Rewrite } from '@convoke/secrets';
import { validated } from '../../api/http/bodies';

/** What a set of documents comes to, before any of it is stored. */
export class Plan {
  readonly warnings: string[] = [];
  readonly edits: DefinitionEdit[] = [];
  /** By name. An undefined `after` is deleted. */
  readonly humans = new Map<string, { before?: Human; after?: Human }>();
  /** Names the document that is being translated, if there are several. */
  source: string | undefined;

  constructor(
    readonly deleting: boolean,
    private readonly knownHumans: Human[],
    readonly sealField: Rewrite,
  ) {}

  warn(warning: string): void {
    this.warnings.push(warning);
  }

  add(edit: DefinitionEdit): void {
    this.edits.push({ ...edit, source: this.source });
  }

  putHuman(name: string, reach: Reach): void {
    const before = this.human(name);
    if (name.toLowerCase() === ADMIN.name || (before?.role === 'admin' && reach !== 'everything'))
      throw new Problem('conflict', `${name} is an administrator, and reaches everything.`);
    this.humans.set(name, { before, after: validated(humanSchema, { name, ...before, reach }) });
  }

  removeHuman(name: string): void {
    const before = this.human(name);
    if (!before) throw new Problem('not_found', `There is no human called "${name}".`);
    this.humans.set(name, { before });
  }

  private human(name: string): Human | undefined {
    const found = this.knownHumans.find((each) => each.name.toLowerCase() === name.toLowerCase());
    return found && { name: found.name, role: found.role, reach: found.reach, identities: found.identities };
  }
}
