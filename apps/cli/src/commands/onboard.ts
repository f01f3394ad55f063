import { spawnSync } from 'node:child_process';
import { Problem } from '@convoke/contracts';
import { MOCK, PRESETS, resolveModel, tryToolCall, type Preset } from '@convoke/models';
import { addressVariableOf, Variables } from '@convoke/secrets';
import type { Command } from 'commander';
import { commandVariables, ENV_FILE, saveInEnvFile } from '../start/env-files';
import { localSecrets } from '../teams/local-secrets';
import { CONVOKE, EXIT, print, printJson, say } from '../terminal/output';

const TRIAL_MS = 120_000;

type Options = { model?: string; baseUrl?: string; json?: boolean };
type Choice = { model: string; baseUrl?: string; key?: string };

export function addOnboard(program: Command): void {
  program
    .command('onboard')
    .description(`choose a model, try it, and keep the choice in ${ENV_FILE}`)
    .option('--model <provider/model>', 'ask nothing, and take its key from the environment')
    .option('--base-url <url>', "in place of the provider's usual address")
    .option('--json', 'print JSON')
    .action(onboard);
}

async function onboard({ model: given, baseUrl: address, json }: Options): Promise<void> {
  const {
    model,
    baseUrl,
    key: typed,
  } = given ? { model: given, baseUrl: address, key: undefined } : await ask(address);
  const { providerName } = await resolveModel(model, {}, process.env);
  const preset = PRESETS.get(providerName);
  if (!preset)
    throw new Problem('invalid', `${MOCK} is a script, and needs no setting up. Name a real model.`);
  // An address in the file gets only a key that is in the file.
  const key = typed || (baseUrl && commandVariables().env[preset.keyEnv]?.trim());
  const variables = {
    CONVOKE_MODEL: model,
    ...(baseUrl && { [addressVariableOf(providerName)]: baseUrl }),
    ...(key && { [preset.keyEnv]: key }),
  };
  const tried = new Variables({ ...process.env, ...variables });
  say(`Asking ${model} to call a tool...`);
  const trial = await tryToolCall(await resolveModel(model, {}, tried.env), {
    signal: AbortSignal.timeout(TRIAL_MS),
    secrets: localSecrets(tried),
  });
  if ('fault' in trial) {
    process.exitCode = EXIT.otherEnd;
    say(`${trial.fault}\nNothing was saved.`);
    return json ? printJson({ model, ...trial, saved: [] }) : undefined;
  }
  await saveInEnvFile(variables);
  // It exits with 1 only inside a repository that does not ignore the file.
  if (key && spawnSync('git', ['check-ignore', '--quiet', ENV_FILE]).status === 1)
    say(`warning: git does not ignore ${ENV_FILE}, which now holds your key. Add it to .gitignore.`);
  if (!trial.calls_tools)
    say(
      `warning: ${model} answered, but called no tool. Agents work through tools, so a team may get nowhere with it.`,
    );
  const saved = Object.keys(variables);
  if (json) return printJson({ model, ...trial, saved });
  print(`${model} answers. Saved ${saved.join(', ')} in ${ENV_FILE}.\nNext: ${CONVOKE} auto --task "..."`);
}

async function ask(address: string | undefined): Promise<Choice> {
  if (!process.stdin.isTTY || !process.stderr.isTTY)
    throw new Problem(
      'invalid',
      "There is no terminal to ask in. Give --model provider/model, with the provider's key in the environment.",
    );
  const { isCancel, password, select, text } = await import('@clack/prompts');
  const answered = async (question: Promise<string | symbol | undefined>) => {
    const answer = await question;
    if (isCancel(answer)) throw new Problem('invalid', 'Stopped. Nothing was saved.');
    return String(answer ?? '').trim();
  };
  const output = process.stderr;
  const validate = (value?: string) => (value?.trim() ? undefined : 'Write something, or press Ctrl-C.');

  const options = [...PRESETS].map(([value, { priceList }]) => ({
    value,
    hint: priceList ? undefined : 'a server of your own',
  }));
  const provider = await answered(
    select({
      output,
      message: 'Which provider? For any other OpenAI-compatible server, choose vllm.',
      options,
    }),
  );
  const { baseUrl: usual, keyEnv, priceList: hosted } = PRESETS.get(provider) as Preset;
  const name = await answered(
    text({ output, validate, message: 'Which model? Write its name as the provider does.' }),
  );
  const { env } = commandVariables();
  const current = env[addressVariableOf(provider)] || usual;
  const baseUrl =
    address ??
    (hosted
      ? undefined
      : await answered(
          text({ output, message: 'Its address', placeholder: current, defaultValue: current }),
        ));
  const hasKey = Boolean(env[keyEnv]?.trim());
  const ifEmpty = hasKey ? ` (Enter keeps ${keyEnv})` : hosted ? '' : ' (Enter for none)';
  const key = await answered(
    password({ output, message: `Its key${ifEmpty}`, validate: ifEmpty ? undefined : validate }),
  );
  return { model: `${provider}/${name}`, baseUrl, key };
}
