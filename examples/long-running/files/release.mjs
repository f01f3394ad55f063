// Stands in for a deployment: it writes the page to public/ and sends it nowhere.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { listApis } from './backend/catalog.mjs';
import { renderHome } from './frontend/home.mjs';

const apis = listApis(JSON.parse(readFileSync('apis.json', 'utf8')));
mkdirSync('public', { recursive: true });
writeFileSync('public/index.html', renderHome(apis));
console.log(`Released public/index.html with ${apis.length} APIs.`);
