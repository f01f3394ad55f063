import { asksForSetupNetwork, Problem, type RunStanding } from '@convoke/contracts';
import { Option } from 'commander';
import type { Api } from '../client/api';
import { decide } from '../terminal/approvals';
import { say } from '../terminal/output';

export const consentOption = (): Option =>
  new Option('--allow-setup-network', "approve, if asked, that the team's setup has the network");

/** `--allow-setup-network`: an ordinary approval by the caller, so approvers and quorums still hold. */
export class SetupConsent {
  private readonly approved = new Map<string, boolean>();

  constructor(private readonly api: Api) {}

  /** Returns whether the standing is out of date, because something that it waits on is approved by now. */
  async answers({ waiting_on }: RunStanding): Promise<boolean> {
    const ids = waiting_on.flatMap(({ id }) => id ?? []);
    for (const id of ids) if (!this.approved.has(id)) this.approved.set(id, await this.approve(id));
    return ids.some((id) => this.approved.get(id));
  }

  private async approve(id: string): Promise<boolean> {
    if (!asksForSetupNetwork(await this.api.call('GET /v1/approvals/:approval', { approval: id })))
      return false;
    try {
      return (await decide(this.api, id, 'approve')).status === 'approved';
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      say(error.message);
      return false;
    }
  }
}
