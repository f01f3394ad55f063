import { firstOf, type Finding, type Project } from './project';

export async function go(project: Project): Promise<Finding | undefined> {
  const source = firstOf(project, 'go.work', 'go.mod');
  if (!source) return undefined;
  const fetches =
    !project.paths.has('vendor/modules.txt') &&
    (source === 'go.work' || /^\s*require\b/m.test(await project.read(source)));
  return {
    source,
    needs: 'go',
    setup: fetches ? 'go mod download' : undefined,
    // In a workspace, `./...` stops at the edge of each module.
    check: source === 'go.work' ? "go test $(go list -m -f '{{.Dir}}/...')" : 'go test ./...',
  };
}

export async function rust(project: Project): Promise<Finding | undefined> {
  const source = firstOf(project, 'Cargo.toml');
  if (!source) return undefined;
  const manifest = await project.read(source);
  const isWorkspace = /^\s*\[workspace[\].]/m.test(manifest);
  return {
    source,
    needs: 'cargo',
    // Also with no dependencies: the Cargo.lock that it writes would otherwise be taken for an agent's work.
    setup: 'cargo fetch',
    check: `cargo test --offline${isWorkspace ? ' --workspace' : ''}`,
  };
}

export async function make(project: Project): Promise<Finding | undefined> {
  const source = firstOf(project, 'GNUmakefile', 'makefile', 'Makefile');
  const text = source ? await project.read(source) : '';
  const target = ['test', 'check'].find((name) =>
    new RegExp(`^([\\w./-]+ +)*${name}( +[\\w./-]+)* *:(?!:?=)`, 'm').test(text),
  );
  return source && target ? { source, needs: 'make', check: `make ${target}` } : undefined;
}
