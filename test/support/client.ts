import { hasEnded, type Approval, type FileView, type RunRequest, type RunView } from '@convoke/contracts';
import { until } from '@convoke/testing';

export const TOKEN = 'the-admin-token-of-this-test';

/** The REST API, as one human sees it. */
export class Client {
  constructor(
    readonly url: string,
    readonly token: string | null = TOKEN,
  ) {}

  as(token: string | null): Client {
    return new Client(this.url, token);
  }

  fetch(
    method: string,
    path: string,
    body?: object,
    headers: Record<string, string> = {},
  ): Promise<Response> {
    return fetch(this.url + path, {
      method,
      headers: { ...(this.token && { Authorization: `Bearer ${this.token}` }), ...headers },
      body: body instanceof FormData ? body : body && JSON.stringify(body),
    });
  }

  /** Throws unless the reply is a success. */
  async send<T>(method: string, path: string, body?: object): Promise<T> {
    const response = await this.fetch(method, path, body);
    const text = await response.text();
    if (!response.ok) throw new Error(`${method} ${path}: ${response.status} ${text}`);
    return (text ? JSON.parse(text) : undefined) as T;
  }

  get = <T>(path: string) => this.send<T>('GET', path);
  post = <T>(path: string, body: object = {}) => this.send<T>('POST', path, body);
  run = (id: string) => this.get<RunView>(`/v1/runs/${id}`);

  /** Starts a run of the team called `team`, unless the request says otherwise. */
  async start(task = 'Do the job.', request: Partial<RunRequest> = {}): Promise<string> {
    return (await this.post<RunView>('/v1/runs', { team: 'team', task, ...request })).id;
  }

  until(id: string, what: string, holds: (run: RunView) => unknown): Promise<RunView> {
    return until(what, async () => {
      const run = await this.run(id);
      if (holds(run)) return run;
      if (hasEnded(run.status)) throw new Error(`It ended before ${what}: ${JSON.stringify(run, null, 2)}`);
      return false;
    });
  }

  /** Waits until the run has ended, is paused or waits for a human. */
  settled = (id: string) => this.until(id, 'the run settles', ({ status }) => status !== 'running');
  ended = (id: string) => this.until(id, 'the run ends', ({ status }) => hasEnded(status));

  async finish(task?: string, request?: Partial<RunRequest>): Promise<RunView> {
    return this.ended(await this.start(task, request));
  }

  async approvals(run: string, status = ''): Promise<Approval[]> {
    return (await this.get<{ approvals: Approval[] }>(`/v1/approvals?run=${run}&status=${status}`)).approvals;
  }

  /** Waits for the run's oldest pending approval. */
  pending(run: string): Promise<Approval> {
    return until('an approval is pending', async () => (await this.approvals(run, 'pending'))[0]);
  }

  decide({ id }: Pick<Approval, 'id'>, action = 'approve', body: object = {}): Promise<Approval> {
    return this.post(`/v1/approvals/${id}/${action}`, body);
  }

  /** The workspace's paths, without tasks' own folders. */
  async paths(run: string): Promise<string[]> {
    const { files } = await this.get<{ files: FileView[] }>(`/v1/runs/${run}/files`);
    return files.map(({ path }) => path).filter((path) => !path.startsWith('tasks/'));
  }

  async file(run: string, path: string): Promise<string | undefined> {
    const response = await this.fetch('GET', `/v1/runs/${run}/files/${path}`);
    return response.ok ? response.text() : undefined;
  }

  async human(name: string, fields: object = {}): Promise<Client> {
    return this.as((await this.post<{ token: string }>('/v1/humans', { name, ...fields })).token);
  }
}

export const attach = (files: Record<string, string>): Pick<RunRequest, 'attachments'> => ({
  attachments: Object.entries(files).map(([path, content]) => ({ path, content })),
});
