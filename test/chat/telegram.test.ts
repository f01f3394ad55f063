import { fakeTelegram } from '@convoke/testing';
import { describe } from '@jest/globals';
import { conformance } from './conformance';

describe('by polling', () => conformance(() => fakeTelegram('polling')));
describe('by webhook', () => conformance(() => fakeTelegram('webhook'), ['in']));
