import { expect, it } from '@jest/globals';
import { parseListen } from './listen';

it.each([
  ['0.0.0.0:18790', '0.0.0.0', 18_790],
  [' localhost:80 ', 'localhost', 80],
  ['[::1]:65535', '::1', 65_535],
  [':8080', '127.0.0.1', 8080],
  ['0', '127.0.0.1', 0],
])('reads %j', (address, host, port) => {
  expect(parseListen(address)).toEqual({ host, port });
});

it.each(['', 'localhost', '127.0.0.1', 'host:65536', 'host:-1', '::1', '[::1]', 'http://localhost:8080'])(
  'refuses %j and shows the form',
  (address) => {
    expect(() => parseListen(address)).toThrow(`Cannot listen on "${address}". Write HOST:PORT`);
  },
);
