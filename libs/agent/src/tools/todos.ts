import { oneLine, type Todo } from '@convoke/contracts';
import { z } from 'zod';
import { defineTool } from './tool';

const MAX_TODOS = 50;
const MAX_TODO_CHARS = 200;

/** Models bring the words of whichever todo tool they were trained on. */
const TEXT_KEYS = ['text', 'content', 'title', 'step', 'task', 'description', 'name'];
const STATUSES: [RegExp, Todo['status']][] = [
  [/^(done|completed?|finished|cancell?ed|skipped)$/i, 'done'],
  [/^(in.?progress|active|doing|started|running|current)$/i, 'in_progress'],
];
const CHECKBOX = /^\s*(?:[-*]\s+)?(?:\[([ x~])\]\s*)?/i;

function asTodo(item: unknown): unknown {
  if (typeof item === 'string') {
    const [mark = '', state = ''] = CHECKBOX.exec(item) ?? [];
    const status = { x: 'done', '~': 'in_progress' }[state.toLowerCase()] ?? 'pending';
    return { text: item.slice(mark.length), status };
  }
  if (typeof item !== 'object' || item === null) return item;
  const fields = item as Record<string, unknown>;
  const written = fields.done === true || fields.completed === true ? 'done' : fields.status;
  return {
    text: TEXT_KEYS.map((key) => fields[key]).find((value) => typeof value === 'string'),
    status:
      STATUSES.find(([words]) => typeof written === 'string' && words.test(written.trim()))?.[1] ?? 'pending',
  };
}

/** A list may come as its JSON text, or as lines. */
function asList(value: unknown): unknown {
  if (typeof value !== 'string') return value;
  try {
    return [JSON.parse(value)].flat();
  } catch {
    return value.split('\n').filter((line) => line.trim());
  }
}

const todo = z.object({ text: z.string().trim().min(1), status: z.enum(['pending', 'in_progress', 'done']) });
const schema = z.object({ todos: z.preprocess(asList, z.array(z.preprocess(asTodo, todo)).max(MAX_TODOS)) });

export const updateTodos = defineTool({
  name: 'update_todos',
  description: 'Replace your todo list, for work of many steps. The human sees it.',
  schema,
  effect: 'read',
  roles: ['manager', 'lead', 'worker'],
  dispensable: true,
  repeatable: true,
  run(args, { actor: { id, agent, task }, redact }) {
    const todos = args.todos.map(({ text, status }) => ({
      text: oneLine(redact(text), MAX_TODO_CHARS),
      status,
    }));
    const done = todos.filter(({ status }) => status === 'done').length;
    return Promise.resolve({
      output: `Your list is saved: ${done} of ${todos.length} done.`,
      record(change, actor) {
        actor.todos = todos;
        change.emit('todos.updated', { actor: id, agent, task, todos });
      },
    });
  },
});
