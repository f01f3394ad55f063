import type { AgentRequest } from '@convoke/agent';

const MAX_REQUESTS = 64;

/** All that one agent waits for, the oldest first. */
export class RequestQueue {
  /** Each with the way to turn it down. */
  private readonly waiting = new Map<AgentRequest, () => void>();
  /** Only an agent that has an open prompt is served. */
  isOpen = false;

  constructor(
    private readonly onAdd: (request: AgentRequest) => void,
    private readonly onFault: (fault: string) => void,
  ) {}

  get requests(): AgentRequest[] {
    return [...this.waiting.keys()].filter(
      (request) => request.type !== 'model' || !(request.response.headersSent || request.response.destroyed),
    );
  }

  add(request: AgentRequest, turnDown: () => void): void {
    if (!this.isOpen) return turnDown();
    this.waiting.set(request, turnDown);
    if (this.waiting.size > MAX_REQUESTS)
      this.onFault(`flooded Convoke with more than ${MAX_REQUESTS} requests at once.`);
    else this.onAdd(request);
  }

  remove(request: AgentRequest): void {
    this.waiting.delete(request);
  }

  turnDown(which: (request: AgentRequest) => boolean = () => true): void {
    for (const request of this.requests.filter(which)) {
      this.waiting.get(request)?.();
      this.remove(request);
    }
  }
}
