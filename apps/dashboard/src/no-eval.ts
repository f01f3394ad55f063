import { config } from 'zod';

// Imported before any schema is made: zod would otherwise probe for `eval`, which the page's policy forbids.
config({ jitless: true });
