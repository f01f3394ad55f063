import type { Finding, Project } from './project';

const DOCUMENT = /\.(xlsx|xlsm|docx|pptx|csv|tsv)$/i;
const LIBRARIES = 'openpyxl python-docx python-pptx matplotlib';

/** Agents' commands have no network, so what writes documents and draws charts must be there beforehand. */
export function documents({ paths }: Project): Finding | undefined {
  const source = [...paths].find((path) => DOCUMENT.test(path));
  if (!source) return undefined;
  return {
    source,
    needs: 'python3',
    // A machine that has them all needs no network.
    setup: `python3 -m venv --system-site-packages .venv && .venv/bin/python -m pip install ${LIBRARIES}`,
  };
}
