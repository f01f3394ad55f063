import { Bus } from '@convoke/bus';
import {
  BUILTIN_REGISTRY,
  Problem,
  skillNeedSchema,
  type Principal,
  type Skill,
  type SkillOrder,
} from '@convoke/contracts';
import { agentNamed, appliedTeams, installedSkill, installedSkills } from '@convoke/domain/definitions';
import { Workspaces } from '@convoke/domain/workspaces';
import {
  bundledSkills,
  chosenVersion,
  describeSkill,
  loadSkill,
  MAX_SKILL_BYTES,
  readZip,
  storeSkill,
  writeZip,
} from '@convoke/skills';
import { loadManifest, readAtMost } from '@convoke/workspace';
import { Controller, Get, Param, Post, Query, Req, Res } from '@nestjs/common';
import type { Request, Response } from 'express';
import { z } from 'zod';
import { Access, Caller } from '../access/access';
import { isMultipart, isZip, validated } from '../http/bodies';
import { pageOfList, pageSchema } from '../http/paging';
import { partsOf } from '../http/multipart';
import { Teams } from '../teams/teams';

const listSchema = pageSchema.extend({
  query: z.string().max(200).default(''),
  bundled: z.stringbool().default(false),
});
const versionSchema = z.object({ version: z.string().max(100).optional() });
const holderSchema = z.object({
  agent: z.string().min(1).max(100).optional(),
  team: z.string().max(100).optional(),
});

const viewOf = ({ manifest, entrypoints, ...skill }: Skill) => skill;

@Controller('v1/skills')
export class SkillsController {
  constructor(
    private readonly bus: Bus,
    private readonly workspaces: Workspaces,
    private readonly teams: Teams,
  ) {}

  /** Every installed version and, with `bundled`, the catalogue's skills that are not installed. */
  @Get()
  @Access('viewer')
  async list(@Query({ schema: listSchema }) { query, bundled, ...page }: z.infer<typeof listSchema>) {
    const all = await installedSkills(this.bus);
    const current = new Set(
      [...new Set(all.map(({ name }) => name))].map((name) =>
        chosenVersion(all.filter((each) => each.name === name)),
      ),
    );
    const installed = all.map((each) => ({
      ...viewOf(each),
      pinned: each.pinned ?? false,
      current: current.has(each),
    }));
    const catalogue = (bundled ? await bundledSkills() : [])
      .map(describeSkill)
      .filter(
        ({ name }) =>
          !installed.some((each) => each.name === name && each.origins.includes(BUILTIN_REGISTRY)),
      )
      .map(({ entrypoints, ...skill }) => ({
        ...skill,
        origins: [BUILTIN_REGISTRY],
        installed_at: null,
        pinned: false,
        current: false,
      }));
    const words = query.toLowerCase().split(/\s+/);
    const found = [...installed, ...catalogue].filter(({ name, description }) =>
      words.every((word) => `${name} ${description}`.toLowerCase().includes(word)),
    );
    const { items, next_cursor } = pageOfList(
      found,
      ({ name, installed_at }) => `${name} ${installed_at}`,
      page,
    );
    return { skills: items, next_cursor };
  }

  /** The body is a ZIP, or JSON that names a source. With `agent`, that agent gets the skill. */
  @Post()
  @Access('admin')
  async install(
    @Caller() caller: Principal,
    @Req() http: Request,
    @Query({ schema: holderSchema }) { agent, team }: z.infer<typeof holderSchema>,
  ) {
    if (agent) agentNamed(await appliedTeams(this.bus), agent, team);
    const skill = await this.teams.installSkill(caller.name, await this.orderIn(http));
    if (agent)
      await this.teams.change(caller.name, { action: 'assign_skill', agent, team, skill: skill.name });
    return viewOf(skill);
  }

  @Get(':name')
  @Access('viewer')
  async show(
    @Param('name') name: string,
    @Query({ schema: versionSchema }) { version }: z.infer<typeof versionSchema>,
  ) {
    const skill = await this.find(name, version);
    return {
      ...viewOf(skill),
      files: [...(await loadManifest(this.workspaces.blobs, skill.manifest)).keys()],
    };
  }

  /** What another Convoke installs from. */
  @Get(':name/zip')
  @Access('viewer')
  async zip(
    @Param('name') name: string,
    @Query({ schema: versionSchema }) { version }: z.infer<typeof versionSchema>,
    @Res() response: Response,
  ) {
    const skill = await this.find(name, version);
    response
      .attachment(`${skill.name}-${skill.version}.zip`)
      .send(await writeZip(await loadSkill(this.workspaces.blobs, skill)));
  }

  private async find(name: string, version: string | undefined): Promise<Skill> {
    const versions = (await this.bus.read.get(installedSkill(name))) ?? [];
    const skill = chosenVersion(versions, [{ name, version }]);
    if (!skill)
      throw new Problem(
        'not_found',
        `No skill "${name}"${version ? ` in version ${version}` : ''} is installed.`,
      );
    return skill;
  }

  private async orderIn(http: Request): Promise<SkillOrder> {
    const stored = async (zip: Buffer) => ({
      package: await storeSkill(this.workspaces.blobs, await readZip(zip)),
    });
    if (isZip(http)) return stored(await readAtMost(http, MAX_SKILL_BYTES, 'The ZIP'));
    if (isMultipart(http))
      for await (const { filename, content } of partsOf(http))
        if (filename) return stored(await readAtMost(content, MAX_SKILL_BYTES, 'The ZIP'));
    const need = validated(skillNeedSchema, http.body);
    if (need.source?.type === 'local')
      throw new Problem(
        'invalid',
        'A skill from your own disk is sent as a ZIP, with Content-Type: application/zip.',
      );
    return { need };
  }
}
