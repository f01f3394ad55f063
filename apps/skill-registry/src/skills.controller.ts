import { Bus, isOutage } from '@convoke/bus';
import {
  Problem,
  SYSTEM,
  type EventOf,
  type Skill,
  type SkillNeed,
  type SkillOrder,
  type SkillPackage,
} from '@convoke/contracts';
import { conclusions, runs, snapshots } from '@convoke/domain/runs';
import { UPLOADED } from '@convoke/skills';
import { Controller } from '@nestjs/common';
import { EventPattern } from '@nestjs/microservices';
import { finder, withDependencies } from './resolution';
import { resolveForRun } from './run-skills';
import { Sources } from './sources';
import { changeVersions, register } from './versions';

@Controller()
export class SkillsController {
  constructor(
    private readonly bus: Bus,
    private readonly sources: Sources,
  ) {}

  /** Answers with the skill, and then all that it depends on. */
  @EventPattern('skill.install_requested')
  async installRequested(event: EventOf<'skill.install_requested'>) {
    const installing = this.install(event.data.by, event.data.order);
    await installing.catch(() => {});
    return this.bus.handle(event, () => installing);
  }

  @EventPattern('skill.change_requested')
  changeRequested(event: EventOf<'skill.change_requested'>) {
    return this.bus.handle(event, (change) => changeVersions(change, event.data.by, event.data.change));
  }

  @EventPattern('skills.requested')
  async requested(event: EventOf<'skills.requested'>) {
    const { read } = this.bus;
    const [run, snapshot, concluded] = await Promise.all([
      read.get(runs(event.run)),
      read.get(snapshots(event.run)),
      read.get(conclusions(event.run)),
    ]);
    if (run && snapshot && !concluded)
      await this.bus.handle(event, await resolveForRun(this.bus, this.sources, run, snapshot));
  }

  private async install(by: string, order: SkillOrder): Promise<Skill[]> {
    const { bus, sources } = this;
    const keep = (fresh: SkillPackage, origin: string) =>
      bus.transact(SYSTEM, (change) => register(change, by, fresh, origin));
    const obtain = async (need: SkillNeed) => keep(await sources.fetch(need), sources.originOf(need.source));
    const find = finder(bus, sources, obtain);
    if ('names' in order)
      return withDependencies(
        order.names.map((name) => ({ name })),
        find,
      );
    const skill = 'need' in order ? await obtain(order.need) : await keep(order.package, UPLOADED);
    const root = { name: skill.name, source: 'need' in order ? order.need.source : undefined };
    return withDependencies([root], (needs) =>
      needs[0] === root ? Promise.resolve(skill) : find(needs),
    ).catch((error: unknown) => {
      // Its dependencies can be installed after it. A run that needs one that is missing says so.
      if (error instanceof Problem && !isOutage(error) && 'package' in order) return [skill];
      throw error;
    });
  }
}
