import { STATUS_CODES } from 'node:http';
import { problemDetailsSchema, type Role } from '@convoke/contracts';
import { packageVersion } from '@convoke/host';
import { RequestMethod, type Type } from '@nestjs/common';
import { z } from 'zod';
import { ACCESS, type AccessRule } from '../access/access';
import { OPERATIONS } from './operations';

/** Nest's numbers for the two kinds of argument that have a schema. */
const BODY = 3;
const QUERY = 4;
/** These also fail in their protocol's own shape. */
const OTHER_PROTOCOLS = /\/(mcp|a2a|completions)\b/;

export interface Route {
  /** Such as `GET /v1/runs/:run`. */
  name: string;
  role: Role;
  status: number;
  body?: z.ZodType;
  query?: z.ZodObject;
}

/** What the controllers' own decorators say. */
export function routesOf(controllers: Type[]): Route[] {
  return controllers.flatMap((controller) =>
    Object.entries(Object.getOwnPropertyDescriptors(controller.prototype)).flatMap(
      ([property, { value }]) => {
        const read = <T>(key: string, target = value as object) => Reflect.getMetadata(key, target) as T;
        const method = typeof value === 'function' ? RequestMethod[read<RequestMethod>('method')] : undefined;
        if (!method) return [];
        const path = `${read<string>('path', controller)}/${read<string>('path')}`
          .split('/')
          .filter(Boolean)
          .join('/');
        const args = Object.entries(
          (Reflect.getMetadata('__routeArguments__', controller, property) ?? {}) as Record<
            string,
            { schema?: z.ZodObject }
          >,
        );
        const schemaOf = (kind: number) => args.find(([key]) => key.startsWith(`${kind}:`))?.[1].schema;
        const status = read<number | undefined>('__httpCode__') ?? (method === 'POST' ? 201 : 200);
        return [
          {
            name: `${method} /${path}`,
            role: read<AccessRule>(ACCESS).role,
            status,
            body: schemaOf(BODY),
            query: schemaOf(QUERY),
          },
        ];
      },
    ),
  );
}

export function jsonSchemaOf(schema: z.ZodType, io: 'input' | 'output'): object {
  const { $schema, ...json } = z.toJSONSchema(schema, { io, unrepresentable: 'any' });
  return json;
}

export function openApiOf(controllers: Type[]): object {
  const json = (schema: z.ZodType, io: 'input' | 'output') => ({
    'application/json': { schema: jsonSchemaOf(schema, io) },
  });
  const paths: Record<string, Record<string, object>> = {};
  for (const { name, role, status, body: declared, query } of routesOf(controllers)) {
    const [method = '', pattern = ''] = name.split(' ');
    const [summary, reply, body = declared] = OPERATIONS[name] ?? [];
    const inPath = [...pattern.matchAll(/[:*](\w+)/g)].map(([, each]) => ({
      name: each,
      in: 'path',
      required: true,
      schema: { type: 'string' },
    }));
    const inQuery = Object.entries(query?.shape ?? {}).map(([each, schema]) => ({
      name: each,
      in: 'query',
      schema: jsonSchemaOf(schema as z.ZodType, 'output'),
    }));
    (paths[pattern.replace(/[:*](\w+)/g, '{$1}')] ??= {})[method.toLowerCase()] = {
      summary,
      description: `Takes the role ${role}.`,
      tags: [pattern.split('/')[2]],
      parameters: [...inPath, ...inQuery],
      requestBody: body && { required: !body.safeParse(undefined).success, content: json(body, 'input') },
      responses: {
        [status]: {
          description: STATUS_CODES[status],
          content: typeof reply === 'string' ? { [reply]: {} } : reply && json(reply, 'input'),
        },
        431: { description: 'The address and headers are over 16 KB' },
        default: {
          description: 'A problem',
          content: {
            'application/problem+json': { schema: { $ref: '#/components/schemas/Problem' } },
            ...(OTHER_PROTOCOLS.test(pattern) && { 'application/json': {} }),
          },
        },
      },
    };
  }
  return {
    openapi: '3.1.0',
    info: { title: 'Convoke', version: packageVersion() },
    security: [{ token: [] }],
    components: {
      securitySchemes: { token: { type: 'http', scheme: 'bearer' } },
      schemas: { Problem: jsonSchemaOf(problemDetailsSchema, 'input') },
    },
    paths,
  };
}
