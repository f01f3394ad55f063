import { AUTO_TEAM, teamSchema, workspaceSchema, type RunRequest } from '@convoke/contracts';
import type { Commands } from '@convoke/teams';
import { sha256 } from '@convoke/workspace';
import { z } from 'zod';
import type { Home } from '../home';

const notesSchema = z.object({
  /** The built-in team that it began with. */
  // It chooses no limits, so those that it was stored with are an earlier release's defaults.
  team: teamSchema
    .transform((team) => ({ ...team, workspace: workspaceSchema.parse({ scope: team.workspace.scope }) }))
    .optional(),
  /** The `--setup` and `--check` that were given for that team. */
  commands: z.object({ setup: z.string().optional(), check: z.string().optional() }).optional(),
  /** The folders that were sent, and the run that they were sent with. */
  sent: z.object({ run: z.string(), repo: z.string().optional(), files: z.string().optional() }).optional(),
  /** By `--out` folder: each path that its runs wrote there, and what it then held. */
  written: z.record(z.string(), z.array(z.tuple([z.string(), z.string()]))).optional(),
});
export type ConversationNotes = z.infer<typeof notesSchema>;

/** What only this machine knows of a conversation: its folders. Its history and its files are the server's. */
export class ConversationFile {
  constructor(
    private readonly home: Home,
    readonly id: string,
  ) {}

  /** Conversations of one name with two teams are two conversations. The built-in team need not be named. */
  static of(home: Home, name: string, { definition, team, agent }: Partial<RunRequest>): ConversationFile {
    const whom = (definition?.name ?? team ?? agent ?? AUTO_TEAM).toLowerCase();
    return new ConversationFile(home, sha256(JSON.stringify([name, whom])).slice(0, 32));
  }

  /** One that is missing or damaged is empty. */
  read(): ConversationNotes {
    try {
      return notesSchema.parse(JSON.parse(this.home.read(this.name) ?? '{}'));
    } catch {
      return {};
    }
  }

  /** Returns the commands that hold for its built-in team: those given now, or else earlier. */
  keepCommands({ setup, check }: Commands): Commands {
    const earlier = this.read().commands;
    const commands = { setup: setup ?? earlier?.setup, check: check ?? earlier?.check };
    if ((setup ?? check) !== undefined) this.update({ commands });
    return commands;
  }

  update(changes: ConversationNotes): void {
    this.home.write(this.name, `${JSON.stringify({ ...this.read(), ...changes })}\n`);
  }

  private get name(): string {
    return `conversations/${this.id}.json`;
  }
}
