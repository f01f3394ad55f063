import { hasEnded, Problem, type RunRequest, type RunView } from '@convoke/contracts';
import type { Api } from '../client/api';
import { EXIT } from '../terminal/output';
import { keepFolderNotes, saveCheckpoint } from './checkpoints';
import type { ConversationFile } from './conversation-file';
import type { Destination } from './download';
import { postRun, sentWith, type Inputs } from './inputs';
import { handOver, type Handover } from './outcome';
import { sourceOf, type SourceOptions } from './source';

/** Whether a run has the inputs that were sent with it. One that was stopped before it started passes none on. */
export async function holdsInputs(api: Api, id: string): Promise<boolean> {
  try {
    const { status } = await api.call('GET /v1/runs/:run', { run: id });
    return (
      !hasEnded(status) ||
      (await api.list('GET /v1/runs/:run/files', 'files', { run: id, version: 0, limit: 1 }, { max: 1 }))
        .length > 0
    );
  } catch (error) {
    if (error instanceof Problem && error.kind === 'not_found') return false;
    throw error;
  }
}

/** A chat's files. They go in once, since the originals would undo the agents' work, and come out after each run. */
export class ChatWork {
  private readonly destination: Handover;
  /** The run that the inputs were sent with. */
  private carrier: string | undefined;

  constructor(
    private readonly api: Api,
    private readonly inputs: Inputs,
    private readonly options: Partial<Destination> & SourceOptions,
    private readonly file: ConversationFile,
  ) {
    const { out, force, notes } = options;
    const repo = inputs.repo ?? file.read().sent?.repo;
    this.destination = { out, force, notes, repo, conversationFile: file };
  }

  async post(request: RunRequest): Promise<RunView> {
    const { api, inputs, destination, file } = this;
    const sends =
      Boolean(inputs.repo ?? inputs.upload) && !(this.carrier && (await holdsInputs(api, this.carrier)));
    const run = await postRun(api, request, sends ? inputs : {});
    if (sends) {
      this.carrier = run.id;
      file.update({ sent: sentWith(run.id, inputs, destination.repo) });
    }
    if (destination.out ?? destination.repo)
      saveCheckpoint(api.home, { ...destination, run_id: run.id, conversation: file.id });
    keepFolderNotes(api.home, run.id, { source: sourceOf(request, this.options, file.read().sent?.files) });
    return run;
  }

  async handOver(run: RunView): Promise<void> {
    if (!(await handOver(this.api, run, this.destination))) process.exitCode = EXIT.badInput;
  }
}
