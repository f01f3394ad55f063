import { Bus } from '@convoke/bus';
import { hasRole, Problem, PROFILES, profileChoiceSchema } from '@convoke/contracts';
import { Settings } from '@convoke/platform';
import { Injectable } from '@nestjs/common';
import type { Answer } from '../chats/chat';
import { Teams } from '../../../api/teams/teams';
import { Requests } from './requests';
import { chatSessions, touchSession } from '../chats/sessions';
import type { MessageContext } from './message-context';

const USAGE = `Send /profile with one of ${PROFILES.join(', ')}, or with auto to have each request decide. A request can follow it.`;

/** `/profile [NAME [REQUEST]]`, in a chat with the built-in team. */
@Injectable()
export class ProfileCommand {
  constructor(
    private readonly bus: Bus,
    private readonly teams: Teams,
    private readonly requests: Requests,
    private readonly settings: Settings,
  ) {}

  async run(context: MessageContext, rest: string): Promise<Answer> {
    const { human, channel, space, inbound } = context;
    if (!(await this.teams.isAuto(channel.team)))
      return 'This chat has a team of its own, so there is no profile to choose.';
    const [, name = '', text = ''] = /^(\S*)\s*(.*)$/s.exec(rest) ?? [];
    const { data: profile } = profileChoiceSchema.safeParse(name.toLowerCase());
    if (!profile) {
      const current =
        (await this.bus.read.get(chatSessions(space)))?.profile ??
        this.settings.values.CONVOKE_PROFILE ??
        'auto';
      return `${name ? 'There is no such profile. ' : ''}This chat's profile is ${current}. ${USAGE}`;
    }
    if (!hasRole(human, 'operator')) throw new Problem('forbidden', `${human.name} is a viewer.`);
    await this.bus.transact(space, (change) => touchSession(change, { kind: channel.kind, profile }));
    if (inbound.type === 'message' && text) return this.requests.take(context, { ...inbound, text });
    return profile === 'auto'
      ? 'From now on, each request decides its team.'
      : `From now on, the ${profile} team takes this chat's requests.`;
  }
}
