import { route, type Homeserver } from './homeserver';
import type { OwnUsers } from './users';

/** The one other member of a direct room. Someone invited counts, since they will be able to read it. */
export async function partnerIn(
  server: Homeserver,
  own: OwnUsers,
  room: string,
): Promise<string | undefined> {
  const { chunk } = await server.request<{
    chunk: { state_key: string; content: { membership?: string } }[];
  }>('GET', route`/rooms/${room}/members`, { query: { not_membership: 'leave' } });
  const others = chunk.filter(
    ({ state_key, content }) => ['join', 'invite'].includes(content.membership ?? '') && !own.has(state_key),
  );
  return others.length === 1 ? others[0]?.state_key : undefined;
}

/** A delivery goes to what `allow_from` lists, which can be a user. */
export async function roomFor(server: Homeserver, own: OwnUsers, chat: string): Promise<string> {
  if (!chat.startsWith('@')) return chat;
  const { joined_rooms } = await server.request<{ joined_rooms: string[] }>('GET', '/joined_rooms');
  for (const room of joined_rooms.sort()) if ((await partnerIn(server, own, room)) === chat) return room;
  const body = { preset: 'trusted_private_chat', is_direct: true, invite: [chat] };
  return (await server.request<{ room_id: string }>('POST', '/createRoom', { body })).room_id;
}
