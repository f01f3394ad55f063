import { Assembly } from './assembly';
import { bearer, type Protocol, type Question } from './protocol';
import type { ModelRequest } from './request';
import type { ModelSpec } from './spec';
import { toolJson, type ToolDefinition } from './tool-json';
import { remedied, requestBody, type Body } from './wire';

/** OpenAI's Chat Completions, as its many imitators speak it. */
export const openAiCompatible: Protocol = {
  title: 'chat completions',
  path: (base) => `${base}/chat/completions`,
  headers: bearer,
  ask: (spec, request) => questionOf(requestBody(spec, request), spec, request),
};

const questionOf = (body: Body, spec: ModelSpec, request: ModelRequest): Question => ({
  json: withTools(JSON.stringify(body), request.tools),
  reader: new Assembly(spec, request),
  remedy(complaint) {
    const next = remedied(body, complaint);
    return next && questionOf(next, spec, request);
  },
});

function withTools(json: string, tools: ToolDefinition[]): string {
  if (tools.length === 0) return json;
  const each = tools.map((tool) => `{"type":"function","function":${toolJson(tool).text}}`);
  return `${json.slice(0, -1)},"tools":[${each.join(',')}]}`;
}
