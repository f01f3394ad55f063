import assert from 'node:assert/strict';
import { test } from 'node:test';
import { pageCount } from '../dist/pages.js';

test('counts a last page that is not full', () => {
  assert.deepEqual([pageCount(20, 10), pageCount(21, 10)], [2, 3]);
});
