import * as z from 'zod';

export const skillNameSchema = z
  .string()
  .regex(
    /^[a-z0-9][\w.-]{0,63}$/i,
    'takes up to 64 letters, digits and . _ -, and starts with a letter or a digit',
  );

export const BUILTIN_REGISTRY = 'builtin';

export const skillSourceSchema = z.strictObject({
  type: z.enum(['local', 'git', 'registry']),
  /** A folder or a ZIP. For git, the skill's folder in the repository. */
  path: z.string().max(2000).optional(),
  url: z.string().max(2000).optional(),
  ref: z.string().max(200).optional(),
  /** `builtin`, or the address of another Convoke, which takes `token`. */
  registry: z.string().max(2000).optional(),
  token: z.string().max(8000).optional(),
});
export type SkillSource = z.infer<typeof skillSourceSchema>;

/** `version` is a semver range. */
export const skillNeedSchema = z.strictObject({
  name: skillNameSchema,
  version: z.string().max(100).optional(),
  source: skillSourceSchema.optional(),
});
export type SkillNeed = z.infer<typeof skillNeedSchema>;

/** A skill whose files are in the blob store. */
export const skillPackageSchema = z.object({
  name: skillNameSchema,
  /** Null if it names none. */
  version: z.string().nullable(),
  description: z.string(),
  dependencies: z.array(skillNeedSchema),
  /** The files that hold its instructions. */
  entrypoints: z.array(z.string()),
  /** The key of its files' manifest, whose hash is `sha256`. */
  manifest: z.string(),
  sha256: z.string(),
});
export type SkillPackage = z.infer<typeof skillPackageSchema>;

/** One installed version. Its content never changes. */
export const skillSchema = skillPackageSchema.extend({
  version: z.string(),
  /** Everywhere that this content has come from. */
  origins: z.array(z.string()),
  installed_at: z.iso.datetime(),
  /** Runs get this one in place of the newest. One version of a skill at most has it. */
  pinned: z.literal(true).optional(),
});
export type Skill = z.infer<typeof skillSchema>;

/** What an agent at work knows of a skill. */
export const heldSkillSchema = skillSchema.pick({
  name: true,
  version: true,
  description: true,
  entrypoints: true,
  manifest: true,
});
export type HeldSkill = z.infer<typeof heldSkillSchema>;

/** For one team in a run: each agent's skills, or why it cannot have them. */
export const teamSkillsSchema = z.object({
  team: z.string(),
  agents: z.array(z.tuple([z.string(), z.array(heldSkillSchema)])),
  fault: z.string().nullable(),
  /** The same for single standalone workers, by name. */
  worker_faults: z.array(z.tuple([z.string(), z.string()])).optional(),
});
export type TeamSkills = z.infer<typeof teamSkillsSchema>;

export const skillOrderSchema = z.union([
  z.object({ package: skillPackageSchema }),
  z.object({ need: skillNeedSchema }),
  /** As a run would find them: installed, or else bundled. */
  z.object({ names: z.array(z.string()) }),
]);
export type SkillOrder = z.infer<typeof skillOrderSchema>;

export const skillVersionViewSchema = skillSchema
  .pick({ version: true, description: true, origins: true, installed_at: true, sha256: true })
  .extend({
    pinned: z.boolean(),
    /** An agent that asks for no version gets this one. */
    current: z.boolean(),
    /** The agents whose next run gets it, as far as the caller reaches them. */
    used_by: z.array(z.object({ team: z.string(), agent: z.string() })),
  });
export type SkillVersionView = z.infer<typeof skillVersionViewSchema>;

export const skillPinSchema = z.strictObject({ version: z.string().min(1).max(100) });

/** A null `version` takes the pin away, or deletes every version. */
export const skillChangeSchema = z.object({
  action: z.enum(['pin', 'delete']),
  name: z.string(),
  version: z.string().nullable(),
  if_match: z.string().optional(),
});
export type SkillChange = z.infer<typeof skillChangeSchema>;
