import { Bus, type Change } from '@convoke/bus';
import type { Channel, Run, RunEvent } from '@convoke/contracts';
import { isOpenToTeam } from '@convoke/domain/access';
import { tasks } from '@convoke/domain/board';
import { runs, snapshots } from '@convoke/domain/runs';
import { Injectable } from '@nestjs/common';
import { Channels } from '../channels/channels';
import { reachOf } from '../access/admission';
import { arrive, chatSpace, openChat } from '../chats/chat';
import { follow, followings } from './run-updates';

/** Every run's events come by here, so the channels are not read for each. */
const LOOK_AGAIN_MS = 1000;
const REMEMBER_MS = 24 * 3_600_000;

type RoomChannel = Channel & { team_room: string };

/** Anyone may be in a room, so the team that was asked must be open, and so must the one whose work the room shows. */
export async function isShownInRooms(bus: Bus, run: Run, team: string): Promise<boolean> {
  if (!(await isOpenToTeam(bus, run))) return false;
  const shown = (await bus.read.get(snapshots(run.id)))?.teams.find(({ name }) => name === team);
  return shown !== undefined && isOpenToTeam(bus, { team, team_uid: shown.uid });
}

/** Has each `team_room` follow the open runs in which its team gets a task. */
@Injectable()
export class TeamRooms {
  private known = { at: 0, channels: [] as RoomChannel[] };

  constructor(
    private readonly bus: Bus,
    private readonly channels: Channels,
  ) {}

  /** `runChat` is where the run was asked for, which follows it already. */
  async notice(event: RunEvent, runChat: string | undefined): Promise<void> {
    const { bus } = this;
    const { run } = event;
    for (const channel of await this.withRooms()) {
      const place = { chat: channel.team_room };
      const space = chatSpace(channel.name, place);
      if (space === runChat) continue;
      const wake = (change: Change) => arrive(change, { type: 'news', run });
      if (await bus.read.get(followings(space, run))) await bus.transact(space, wake);
      else if (event.type === 'task.changed') {
        const task = await bus.read.get(tasks(run, event.data.task.id));
        if (!task || task.team !== channel.team) continue;
        const record = await bus.read.get(runs(run));
        if (!record || !(await isShownInRooms(bus, record, task.team))) continue;
        const since = record.retried?.at;
        const begin = async (change: Change) => {
          await openChat(change, channel, place, {});
          const human = { name: `room:${place.chat}`, role: 'viewer', reach: reachOf(channel) } as const;
          await follow(change, run, { human, guest: true }, { team: task.team, since });
          wake(change);
        };
        // An event that is delivered again after the run's end must not have the room hear it all again.
        await bus.transact(space, begin, {
          operation: { id: `follow:${space}:${run}${since ?? ''}`, rememberMs: REMEMBER_MS },
        });
      }
    }
  }

  private async withRooms(): Promise<RoomChannel[]> {
    if (Date.now() - this.known.at > LOOK_AGAIN_MS) {
      const all: Channel[] = await this.channels.all();
      const channels = all.filter((each): each is RoomChannel => each.enabled && Boolean(each.team_room));
      this.known = { at: Date.now(), channels };
    }
    return this.known.channels;
  }
}
