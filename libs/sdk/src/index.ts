export { ApiError } from './api-error';
export { Client, type ClientOptions, type RequestOptions, type Server } from './client';
export type { Disconnected, FollowOptions } from './event-stream';
export { Multipart } from './multipart';
export { pathOf } from './paths';
export type * from './route-types';
