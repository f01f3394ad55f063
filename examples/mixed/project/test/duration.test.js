import assert from 'node:assert/strict';
import { test } from 'node:test';
import { parseDuration } from '../duration.js';

test('the parts add up', () => assert.equal(parseDuration('1h30m'), 5400));

test('a minus sign holds for the whole', () => assert.equal(parseDuration('-1h30m'), -5400));
