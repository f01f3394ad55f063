#!/usr/bin/env node
// This file imports little, so that a server's code can load on another core while the command's own does.
import { startStandbyFor } from './client/standby';

startStandbyFor(process.argv.slice(2));
await import('./main');
