import { Problem } from '@convoke/contracts';
import type { Body } from '../wire';
import type { Dialect } from './dialect';
import { isObject, objectIn, objectsIn, pick, textIn } from './json';

const MAX_DEPTH = 100;
const URL_FIELDS = ['url', 'image_url', 'video_url', 'audio_url', 'file_url', 'file_data'];
/** These hold a file, or say where the provider can find one. */
const FILE_FIELDS = [...URL_FIELDS, 'source', 'file'];
const STORED_FIELDS = ['file_id', 'audio'];
const INLINE_SOURCES = ['base64', 'text', 'content'];
const GENERAL_CHOICES = ['auto', 'any', 'none', 'required'];

export interface Admitted {
  body: Body;
  images: number;
  /** The length of those images in base64. */
  imageChars: number;
}

const refuse = (what: string, advice: string) =>
  new Problem('invalid', `The request holds ${what}, which Convoke does not pass to a provider. ${advice}`);

/**
 * Keeps of an agent's request only what is known to be plain: a conversation, tools that the agent runs itself, and
 * settings that do not change the price. Throws a problem if the conversation refers to anything outside itself.
 */
export function admit(sent: Body, dialect: Dialect): Admitted {
  checkDepth(sent, 0);
  const { conversation } = dialect;
  const body = { ...pick(sent, [...dialect.fields, conversation]), ...dialect.admit(sent) };
  const admitted = { body, images: 0, imageChars: 0 };

  function clientTools(tools: unknown): Body[] {
    const kept = objectsIn(tools).filter((tool) => dialect.isClientTool(tool));
    for (const tool of kept) {
      shortenCache(tool);
      if (tool.tools) tool.tools = clientTools(tool.tools);
    }
    return kept;
  }

  function checkContent(block: unknown): void {
    if (Array.isArray(block)) block.forEach(checkContent);
    else if (isObject(block)) {
      const type = block.type ?? (isUntypedReference(block) ? 'item_reference' : undefined);
      if (type !== undefined && !dialect.contentTypes.has(textIn(type)))
        throw refuse(
          `content of the type "${textIn(type).slice(0, 60)}"`,
          'Send text, images and tool calls.',
        );
      shortenCache(block);
      if (block.tools) block.tools = clientTools(block.tools);
      checkFiles(block);
      checkContent(block.content);
      checkContent(block.output);
    }
  }

  function checkFiles(holder: Body): void {
    const stored = STORED_FIELDS.find((field) => holder[field]);
    if (stored) throw refuse(`"${stored}"`, 'Send the content itself.');
    for (const field of FILE_FIELDS) {
      const value = holder[field];
      if (!value) continue;
      if (isObject(value)) {
        if (field === 'source') checkSource(value);
        checkFiles(value);
      } else if (field === 'source' && holder.type === 'search_result') continue;
      else if (!textIn(value).startsWith('data:')) throw fetched();
      else if (textIn(value).startsWith('data:image/')) countImage(value);
    }
  }

  function checkSource({ type, media_type, data, content }: Body): void {
    if (!INLINE_SOURCES.includes(textIn(type))) throw fetched();
    if (type === 'base64' && textIn(media_type).startsWith('image/')) countImage(data);
    checkContent(content);
  }

  function countImage(data: unknown): void {
    admitted.images += 1;
    admitted.imageChars += textIn(data).length;
  }

  if (!Array.isArray(body[conversation]) && !(conversation === 'input' && textIn(body.input)))
    throw new Problem('invalid', `The request has no list of "${conversation}".`);
  checkContent([body.system, body[conversation]]);
  shortenCache(body);
  const tools = clientTools(sent.tools);
  if (tools.length > 0) Object.assign(body, { tools, tool_choice: choiceAmong(tools, sent.tool_choice) });
  else delete body.parallel_tool_calls;
  return admitted;
}

/** Only a message and a shell's output may have no type. An id without content refers to a stored item. */
const isUntypedReference = (block: Body) =>
  !(block.role || 'stdout' in block) || ('id' in block && !('content' in block));

const fetched = () => refuse('the address of a file', 'Send the file itself, in base64.');

/** A cache that lasts an hour costs more to write than Convoke's prices say. */
function shortenCache({ cache_control }: Body): void {
  if (isObject(cache_control)) delete cache_control.ttl;
}

const nameOf = (tool: Body) => tool.name ?? objectIn(tool.function).name;

/** A choice of a tool that was dropped is dropped too. */
function choiceAmong(tools: Body[], choice: unknown): unknown {
  if (GENERAL_CHOICES.includes(textIn(isObject(choice) ? choice.type : choice))) return choice;
  const { type } = objectIn(choice);
  const name = nameOf(objectIn(choice));
  return tools.some((tool) => nameOf(tool) === name && (type === 'tool' || type === tool.type))
    ? choice
    : undefined;
}

function checkDepth(value: unknown, depth: number): void {
  if (typeof value !== 'object' || value === null) return;
  if (depth > MAX_DEPTH) throw new Problem('invalid', `The request is nested more than ${MAX_DEPTH} deep.`);
  for (const each of Object.values(value)) checkDepth(each, depth + 1);
}
