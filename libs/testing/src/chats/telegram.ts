import { messageOf } from '@convoke/contracts';
import { serveOnLoopback } from '../loopback';
import { until } from '../until';
import type { FakeChat, Said, Seen, Where } from './fake-chat';
import { telegramMessages } from './telegram-messages';

const TOKEN = '4242:the-token-of-the-telegram-bot';
const SECRET = 'the-secret-of-the-webhook';
const BOT = { id: 4242, is_bot: true, first_name: 'Convoke', username: 'convoke_bot' };
const IDS = { ann: 11, bob: 12, robot: 13, group: -100 };
const SUPERGROUP = -1001234567890;
const TOPIC = 7;
const TOPIC_CREATED = { message_id: TOPIC, from: BOT, forum_topic_created: { name: 'A topic' } };
const TAG = /<(\/?)([a-z]+)(?: (?:href|class)="[^"<>]*")?>/g;

type Params = Record<string, unknown>;
class Refusal extends Error {}

export interface FakeTelegram extends FakeChat {
  /** Set it to refuse every text, as when a user has blocked the bot. */
  isBlocked?: boolean;
  /** Delivers one message with any content. */
  emit(from: Said['from'], where: Where, content: object): Promise<void>;
  /** Answers every call with 502 until it is called with false. */
  setDown(isDown: boolean): void;
  /** Makes the group a supergroup, with a new id. The service messages that announce it can be missed. */
  upgradeGroup(how: 'announced' | 'unannounced'): Promise<void>;
}

/** Telegram's HTML: a few tags, properly nested, and no bare < or &. */
function parseHtml(html: string) {
  const open: string[] = [];
  for (const [, closes, tag = ''] of html.matchAll(TAG)) {
    const nests = closes
      ? open.pop() === tag
      : !(tag === 'blockquote' && open.includes(tag)) && open.push(tag);
    if (!nests || !/^(b|i|s|a|code|pre|blockquote)$/.test(tag))
      throw new Refusal(`can't parse entities: at <${tag}>`);
  }
  if (open.length > 0 || /<|&(?!lt;|gt;|amp;|quot;)/.test(html.replace(TAG, '')))
    throw new Refusal("can't parse entities");
  const shown = (part: string) =>
    part.replace(TAG, '').replaceAll('&lt;', '<').replaceAll('&gt;', '>').replaceAll('&amp;', '&');
  const pings = /(?<!\w)@\w{4}|href="tg:/.test(html.replace(/<code[^]*?<\/code>/g, ''));
  return {
    text: shown(html),
    code: [...html.matchAll(/<pre>([^]*?)<\/pre>/g)].map(([, inner = '']) => shown(inner)),
    pings,
  };
}

export async function fakeTelegram(mode: 'polling' | 'webhook'): Promise<FakeTelegram> {
  let unconfirmed: { update_id: number }[] = [];
  let poll: { end(conflict: boolean): void } | undefined;
  let failure: Parameters<FakeChat['failNext']>[0] | undefined;
  let next = 1;
  let groupId = IDS.group;
  let down = false;
  /** Where each of the bot's messages is. */
  const chatIds = new Map<string, number>();
  const files = new Map<string, Buffer>();
  const values = new Map<string, string>();

  function add(params: Params, fields: Partial<Seen>) {
    const chat = (['ann', 'bob', 'group'] as const).find(
      (name) => (name === 'group' ? groupId : IDS[name]) === Number(params.chat_id),
    );
    if (!chat) throw new Refusal('chat not found');
    const message = {
      id: String(next++),
      where: Number(params.message_thread_id) === TOPIC ? ('thread' as const) : chat,
      text: '',
      code: [],
      buttons: [],
      pings: false,
      edits: 0,
      at: Date.now(),
      ...fields,
    };
    fake.seen.push(message);
    chatIds.set(message.id, Number(params.chat_id));
    return { message_id: Number(message.id) };
  }

  function contentOf({ text, parse_mode, reply_markup }: Params) {
    const content = parse_mode === 'HTML' ? parseHtml(String(text)) : { text: String(text) };
    if (!content.text.trim()) throw new Refusal('message text is empty');
    if (content.text.length > 4096 || !/^\P{Cs}*$/u.test(content.text))
      throw new Refusal('message is too long, or is not UTF-8');
    const keys =
      (
        reply_markup as { inline_keyboard: { text: string; callback_data: string }[][] } | undefined
      )?.inline_keyboard.flat() ?? [];
    if (keys.some(({ callback_data }) => Buffer.byteLength(callback_data) > 64))
      throw new Refusal('BUTTON_DATA_INVALID');
    for (const key of keys) values.set(`${next} ${key.text}`, key.callback_data);
    return { ...content, buttons: keys.map((key) => key.text) };
  }

  const methods: Record<string, (params: Params) => unknown> = {
    getMe: () => BOT,
    deleteWebhook: () => true,
    answerCallbackQuery: () => true,
    getFile: ({ file_id }) => ({ file_id, file_path: String(file_id) }),
    sendMessage: (params) => add(params, contentOf(params)),
    sendDocument: (params) => add(params, { file: params.file as Seen['file'] }),
    editMessageText: (params) => {
      const message = fake.seen.find(({ id }) => id === String(params.message_id));
      if (!message || chatIds.get(message.id) !== Number(params.chat_id))
        throw new Refusal('message to edit not found');
      return Object.assign(message, contentOf(params), { edits: message.edits + 1 });
    },
  };

  const server = await serveOnLoopback(async ({ url = '', headers }, body, response) => {
    const reply = (code: number, fields: object) =>
      response
        .writeHead(code, { 'content-type': 'application/json' })
        .end(
          JSON.stringify(code === 200 ? { ok: true, ...fields } : { ok: false, error_code: code, ...fields }),
        );
    const [, download, token, method = ''] = /^(\/file)?\/bot([^/]*)\/(.*)$/.exec(url) ?? [];
    if (down) return reply(502, { description: 'Bad Gateway' });
    if (token !== TOKEN) return reply(401, { description: 'Unauthorized' });
    if (download) return response.end(files.get(method));
    const params = headers['content-type']?.startsWith('multipart')
      ? formOf(body)
      : (JSON.parse(body || '{}') as Params);
    if (method === 'getUpdates') {
      unconfirmed = unconfirmed.filter(({ update_id }) => update_id >= Number(params.offset ?? 0));
      poll?.end(true);
      const own = (poll = {
        end: (conflict: boolean) => (
          (poll = undefined),
          void (conflict ? reply(409, { description: 'Conflict' }) : reply(200, { result: unconfirmed }))
        ),
      });
      response.once('close', () => poll === own && (poll = undefined));
      return unconfirmed.length > 0 && own.end(false);
    }
    if (Number(params.chat_id) === IDS.group && groupId !== IDS.group)
      return reply(400, {
        description: 'Bad Request: group chat was upgraded to a supergroup chat',
        parameters: { migrate_to_chat_id: groupId },
      });
    if (fake.isBlocked && method === 'sendMessage')
      return reply(403, { description: 'Forbidden: bot was blocked by the user' });
    const failing = method === 'sendMessage' ? failure : undefined;
    if (failing) failure = undefined;
    if (failing === 'rate limit') fake.limitedAt = Date.now();
    if (failing === 'rate limit')
      return reply(429, { description: 'Too Many Requests', parameters: { retry_after: 1 } });
    try {
      const result = await (methods[method] ?? (() => Promise.reject(new Refusal(`no method ${method}`))))(
        params,
      );
      return failing ? response.destroy() : reply(200, { result });
    } catch (error) {
      fake.refusals.push(messageOf(error));
      return reply(400, { description: `Bad Request: ${messageOf(error)}` });
    }
  });

  async function deliver(...updates: { update_id: number }[]): Promise<void> {
    if (mode === 'polling') {
      unconfirmed.push(...updates);
      poll?.end(false);
      return void (await until(
        'the update is confirmed',
        () => !updates.some((each) => unconfirmed.includes(each)),
      ));
    }
    for (const update of updates) {
      const request = {
        method: 'POST',
        headers: { 'x-telegram-bot-api-secret-token': SECRET },
        body: JSON.stringify(update),
      };
      await until(
        'the webhook answers 200',
        async () => (await fetch(`${fake.gateway}/webhooks/telegram`, request).catch(() => undefined))?.ok,
      );
    }
  }

  const userOf = (name: Said['from']) => ({ id: IDS[name], is_bot: name === 'robot', first_name: name });
  const placeOf = (where: Where | 'robot') =>
    where === 'group' || where === 'thread'
      ? {
          chat: { id: groupId, type: 'supergroup' },
          ...(where === 'thread' && { is_topic_message: true, message_thread_id: TOPIC }),
        }
      : { chat: { id: IDS[where], type: 'private' } };
  const updateOf = (from: Said['from'], where: Where | 'robot', content: object) => ({
    update_id: next,
    message: {
      message_id: next++,
      date: Math.floor(Date.now() / 1000),
      from: userOf(from),
      ...placeOf(where),
      ...content,
      ...(where === 'thread' && !(content as Params).reply_to_message && { reply_to_message: TOPIC_CREATED }),
    },
  });

  const fake: FakeTelegram = {
    channel: {
      kind: 'telegram',
      token: TOKEN,
      base_url: server.url,
      mode,
      ...(mode === 'webhook' && { secret_token: SECRET }),
    },
    ids: { ann: String(IDS.ann), bob: String(IDS.bob), group: String(IDS.group) },
    pingingText: `@ann_smith [Ann](tg://user?id=${IDS.ann})`,
    seen: [],
    refusals: [],
    gateway: '',
    listeners: () => (mode === 'webhook' ? undefined : Number(poll !== undefined)),
    async say(said) {
      const store = (bytes: Buffer) => (files.set(`file${next}`, bytes), `file${next++}`);
      const contents = telegramMessages(said, { botName: BOT.username, userOf, store });
      const updates = contents.map((content) => updateOf(said.from, said.in ?? said.from, content));
      await deliver(...updates);
      return () => deliver(...updates);
    },
    emit: (from, where, content) => deliver(updateOf(from, where, content)),
    setDown(isDown) {
      down = isDown;
      poll?.end(false);
    },
    async upgradeGroup(how) {
      const farewell = updateOf('ann', 'group', { migrate_to_chat_id: SUPERGROUP });
      groupId = SUPERGROUP;
      if (how === 'announced')
        await deliver(farewell, updateOf('ann', 'group', { migrate_from_chat_id: IDS.group }));
    },
    async reconnect(meanwhile) {
      poll?.end(true);
      await meanwhile();
    },
    press(from, { id, where }, label) {
      const callback_query = {
        id: String(next),
        from: userOf(from),
        data: values.get(`${id} ${label}`),
        message: { message_id: Number(id), ...placeOf(where), chat: { id: chatIds.get(id) } },
      };
      return deliver({ update_id: next++, ...{ callback_query } });
    },
    failNext: (how) => void (failure = how),
    stop: server.stop,
  };
  return fake;
}

/** The files in tests are text. */
function formOf(body: string): Params {
  const params: Params = {};
  for (const [, name = '', filename, value = ''] of body.matchAll(
    /name="([^"]*)"(?:;\s*filename="?([^"\r]*)"?)?[^]*?\r\n\r\n([^]*?)\r\n--/g,
  ))
    params[filename ? 'file' : name] = filename ? { name: filename, bytes: Buffer.from(value) } : value;
  return params;
}
