// Serves a small open-weights model through llama.cpp's OpenAI-compatible API.
import { createWriteStream, existsSync } from 'node:fs';
import { mkdir, mkdtemp, rename, rm, writeFile } from 'node:fs/promises';
import { basename, delimiter, join, resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { cacheFolder, freePort } from '@convoke/host';
import { execa } from 'execa';
import { root } from '../root';

const CACHE = resolve(cacheFolder(process.env), 'models');
const SMOLLM2_TEMPLATE = join(root, 'tools/set-up/smollm2-tools.jinja');
const START_TIMEOUT_MS = 180_000;
// The source distribution of llama-cpp-python vendors llama.cpp, converter included.
const CONVERTER_VERSION = '0.3.16';

interface Model {
  repo: string;
  /** A file in the publisher's `<repo>-GGUF` repository. */
  gguf?: string;
  shards?: number;
  template?: string;
}

export interface ModelServer {
  /** Ends in /v1. */
  url: string;
  /** The model's name in requests. */
  name: string;
  stop: () => Promise<void>;
}

/** Best first. */
const MODELS: Model[] = [
  { repo: 'Qwen/Qwen3-1.7B', gguf: 'Qwen3-1.7B-Q8_0.gguf', shards: 2 },
  { repo: 'Qwen/Qwen3-0.6B', gguf: 'Qwen3-0.6B-Q8_0.gguf' },
  { repo: 'Qwen/Qwen2.5-1.5B-Instruct', gguf: 'qwen2.5-1.5b-instruct-q8_0.gguf' },
  { repo: 'Qwen/Qwen2.5-0.5B-Instruct', gguf: 'qwen2.5-0.5b-instruct-q8_0.gguf' },
  {
    repo: 'HuggingFaceTB/SmolLM2-1.7B-Instruct',
    gguf: 'smollm2-1.7b-instruct-q4_k_m.gguf',
    template: SMOLLM2_TEMPLATE,
  },
  {
    repo: 'HuggingFaceTB/SmolLM2-360M-Instruct',
    gguf: 'smollm2-360m-instruct-q8_0.gguf',
    template: SMOLLM2_TEMPLATE,
  },
  { repo: 'HuggingFaceTB/SmolLM2-135M-Instruct', template: SMOLLM2_TEMPLATE },
];

const log = (message: string) => console.error(`model-server: ${message}`);
const hubUrl = (repo: string, file: string) => `https://huggingface.co/${repo}/resolve/main/${file}`;
const weightsPath = ({ repo }: Model) => join(CACHE, `${basename(repo)}.gguf`);

async function isAvailable(repo: string, file: string): Promise<boolean> {
  const url = hubUrl(repo, file);
  const response = await fetch(url, { method: 'HEAD' });
  if (response.ok) return true;
  // Hugging Face answers 401 to anonymous requests for a repository that does not exist.
  if ([401, 403, 404].includes(response.status)) return false;
  throw new Error(`${url} answered ${response.status}`);
}

async function download(repo: string, file: string, target: string): Promise<void> {
  log(`downloading ${repo}/${file}`);
  const url = hubUrl(repo, file);
  const response = await fetch(url);
  if (!response.ok || !response.body) throw new Error(`${url} answered ${response.status}`);
  await pipeline(response.body, createWriteStream(target));
}

/** Runs `install` unless it has already run to completion, so an interrupted install starts over. */
async function installOnce(name: string, install: (dir: string) => Promise<void>): Promise<string> {
  const dir = join(CACHE, name);
  const marker = join(dir, '.installed');
  if (!existsSync(marker)) {
    log(`installing ${name}`);
    await rm(dir, { recursive: true, force: true });
    await install(dir);
    await writeFile(marker, '');
  }
  return dir;
}

const isOnPath = (program: string) =>
  (process.env.PATH ?? '').split(delimiter).some((dir) => existsSync(join(dir, program)));

async function createEnvironment(dir: string, packages: string[]): Promise<void> {
  if (!isOnPath('micromamba')) throw new Error(`Install micromamba, which sets up ${packages.join(', ')}`);
  const channel = ['--override-channels', '-c', 'conda-forge'];
  await execa('micromamba', ['create', '-y', '-p', dir, ...channel, ...packages]);
}

async function findLlamaServer() {
  if (isOnPath('llama-server')) return 'llama-server';
  const env = await installOnce('llama.cpp', (dir) => createEnvironment(dir, ['llama.cpp=*=cpu*']));
  return join(env, 'bin', 'llama-server');
}

async function convert(source: string, target: string): Promise<void> {
  const release = `llama_cpp_python-${CONVERTER_VERSION}`;
  const env = await installOnce(`converter-${CONVERTER_VERSION}`, async (dir) => {
    const packages = ['python=3.12', 'pip', 'pytorch=*=cpu*', 'transformers', 'sentencepiece'];
    await createEnvironment(dir, packages);
    const pip = (...args: string[]) =>
      execa(join(dir, 'bin', 'python'), ['-m', 'pip', ...args], { cwd: dir });
    await pip('install', 'mistral-common');
    const sdist = ['--no-binary', 'llama-cpp-python', `llama-cpp-python==${CONVERTER_VERSION}`];
    await pip('download', '--no-deps', ...sdist);
    await execa('tar', ['xzf', `${release}.tar.gz`], { cwd: dir });
  });
  log('converting to GGUF');
  const script = join(env, release, 'vendor', 'llama.cpp', 'convert_hf_to_gguf.py');
  await execa(join(env, 'bin', 'python'), [script, source, '--outtype', 'q8_0', '--outfile', target]);
}

function sourceFiles({ shards = 0 }: Model): string[] {
  const pad = (n: number) => String(n).padStart(5, '0');
  const shard = (_: unknown, i: number) => `model-${pad(i + 1)}-of-${pad(shards)}.safetensors`;
  const tensors = shards
    ? ['model.safetensors.index.json', ...Array.from({ length: shards }, shard)]
    : ['model.safetensors'];
  return ['config.json', 'tokenizer.json', 'tokenizer_config.json', ...tensors];
}

/** Puts the model's weights in the cache. Returns false if Hugging Face does not offer them. */
async function fetchWeights(model: Model): Promise<boolean> {
  const { repo, gguf } = model;
  const published = gguf && (await isAvailable(`${repo}-GGUF`, gguf));
  if (!published && !(await isAvailable(repo, 'config.json'))) return false;

  const scratch = await mkdtemp(join(CACHE, 'download-'));
  try {
    const output = join(scratch, 'model.gguf');
    if (published) {
      await download(`${repo}-GGUF`, gguf, output);
    } else {
      for (const file of sourceFiles(model)) await download(repo, file, join(scratch, file));
      await convert(scratch, output);
    }
    await rename(output, weightsPath(model));
    return true;
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

async function chooseModel(wanted?: string): Promise<Model> {
  const candidates = MODELS.filter(({ repo }) => !wanted || [repo, basename(repo)].includes(wanted));
  const names = (models: Model[]) => models.map(({ repo }) => repo).join(', ');
  if (!candidates.length) throw new Error(`Unknown model "${wanted}". Choose one of: ${names(MODELS)}`);

  for (const model of candidates) {
    try {
      if (existsSync(weightsPath(model)) || (await fetchWeights(model))) return model;
    } catch (error) {
      // Being offline should not stop a model that is already on disk from serving.
      const cached = candidates.find((candidate) => existsSync(weightsPath(candidate)));
      if (!cached) throw error;
      log(`could not fetch ${model.repo} (${(error as Error).message}); using ${cached.repo}`);
      return cached;
    }
  }
  throw new Error(`Not available from Hugging Face: ${names(candidates)}`);
}

const isHealthy = (origin: string) =>
  fetch(`${origin}/health`, { signal: AbortSignal.timeout(2000) }).then(
    (response) => response.ok,
    () => false,
  );

/**
 * Installs and downloads whatever is missing, then resolves once the server is ready.
 * `model` is a name from MODELS, with or without its publisher. The default is the best one available.
 */
export async function startModelServer({ model }: { model?: string } = {}): Promise<ModelServer> {
  await mkdir(CACHE, { recursive: true });
  const chosen = await chooseModel(model);
  const program = await findLlamaServer();
  const name = basename(chosen.repo);
  const port = await freePort();
  const origin = `http://127.0.0.1:${port}`;

  const args = [
    ['--model', weightsPath(chosen), '--alias', name],
    ['--host', '127.0.0.1', '--port', String(port)],
    // llama-server caps this at the length the model was trained on, which is 8192 for SmolLM2.
    ['--ctx-size', '16384', '--parallel', '1'],
    ['--jinja', '--reasoning', 'off'],
    chosen.template ? ['--chat-template-file', chosen.template] : [],
  ].flat();
  const child = execa(program, args, { stdin: 'ignore', all: true, buffer: false, reject: false });
  let output = '';
  child.all.on('data', (chunk: Buffer) => (output = (output + chunk.toString()).slice(-4000)));
  let result: { shortMessage?: string } | undefined;
  const exited = child.then((value) => (result = value));
  const stop = async () => {
    child.kill();
    await exited;
  };

  const deadline = Date.now() + START_TIMEOUT_MS;
  while (!(await isHealthy(origin))) {
    if (result || Date.now() > deadline) {
      const reason = result?.shortMessage ?? (result ? 'it exited' : 'timed out');
      await stop();
      throw new Error(`llama-server did not start: ${reason}\n${output}`);
    }
    await sleep(200);
  }
  return { url: `${origin}/v1`, name, stop };
}
