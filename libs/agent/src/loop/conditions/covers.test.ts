import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { covers } from './covers';
import { couldFit, fits, UNKNOWN } from './wildcards';

/** One command a line. `⏎` is a line break inside one. */
const lines = (text: TemplateStringsArray) =>
  (text.raw[0] ?? '')
    .trim()
    .split('\n')
    .map((line) => line.trim().replaceAll('⏎', '\n').replaceAll('´', '`').replaceAll('$\\{', '${'));

describe('unless, on a command', () => {
  const asks = (command: unknown, globs = ['npm test*', 'git status*', 'ls*']) =>
    covers({ unless: { command: globs } }, { command });

  it('exempts one of which every part is listed', () => {
    const exempt = lines`
      npm test
      npm   'test' -- src/a.test.ts ../b
      git status && npm test | ls; ls &
      npm test⏎git status # rm -rf x
      (npm test || { ls; }) 2>&1 >/dev/null <input.txt
      if git status; then time npm test; fi
      npm test "$(git status)" $HOME $\{A:-b} *.ts
      npm test -- 'a; rm x' "b > c"
      npm \⏎test`;
    expect(exempt.filter((command) => asks(command))).toEqual([]);
  });

  it('asks about one that does anything more', () => {
    const more = lines`
      npm install
      npm test; rm x
      npm test && rm x
      npm test | sh
      npm test & rm x
      npm test⏎rm x
      npm test # a \⏎rm x
      (npm test; rm x)
      npm test $(rm x)
      npm test "´rm x´"
      npm test <(rm x)
      npm test $\{A:-$(rm x)}
      npm test $\{PATH:=.}
      npm test $\{_@P}
      npm test $((_))
      npm test > x
      npm test 2>> x
      npm test &> x
      npm test >& x
      npm test <> x
      npm test < /dev/tcp/localhost/1
      { npm test; } > x
      > x
      NODE_OPTIONS=--require=./x npm test
      PATH=.; npm test
      for PATH in .; do ls; done
      ls() { ls; }; ls
      npm test <<E⏎$(rm x)⏎E
      $A test
      ls$A
      npm $A
      {ls,x}
      ls/../x
      "npm test"
      ./npm test
      NPM test
      sudo npm test
      npm test "
      npm test $(
      npm test )
      # nothing`;
    const odd = ['', 'npm test\rrm x', undefined, null, 7, ['npm test'], `ls ${'$(ls '.repeat(5000)}`];
    expect([...more, ...odd].filter((command) => !asks(command))).toEqual([]);
  });

  it.each([
    ['CI=1 npm test*', 'CI=1 npm test', 'CI=1 A=b npm test'],
    ['* --version', 'node --version', 'A=b node --version'],
    ['timeout 60 npm test*', 'timeout 60 npm test a', 'timeout 60 npm i'],
    ['env*', 'env', 'env rm x'],
    ['sudo *', 'sudo -l', 'sudo rm x'],
    ['find *', "find . -name '*.ts'", 'find . -exec rm {} +'],
    ['bash scripts/*', 'bash scripts/lint.sh', 'bash scripts/../x.sh'],
    ['bash *', 'bash --version', 'bash -c "rm x"'],
    ['./scripts/*', './scripts/a b', './scripts/../x'],
    ['printf *', 'printf %s $A', 'printf -v PATH .'],
    ['[ *', '[ -f x ]', "[ -v 'a[$(rm x)]' ]"],
    ['git commit -m "a b*"', "git commit -m 'a b c'", 'git commit -m a b'],
  ])('%s exempts %s, and not %s', (glob, exempt, other) => {
    expect([asks(exempt, [glob]), asks(other, [glob])]).toEqual([false, true]);
  });
});

describe('when, on a command', () => {
  const asks = (command: unknown, globs = ['git push*']) => covers({ when: { command: globs } }, { command });

  it('asks however the command is written or wrapped', () => {
    const pushes = lines`
      git push origin a/b
      git    "pu"'sh'
      \git p\ush
      /usr/bin/git push
      git -C app -c a=b --no-pager push
      A=b git push
      ls && (cd a; git push) | cat
      echo "$(git push)"
      cat <<E⏎$(git push)⏎E
      f() { git push; }; f
      git $'\x70ush'
      git $A
      git $EMPTY push
      git pus?
      git {push,origin}
      $GIT push
      sh -c 'git push'
      bash -o pipefail -lc "ls; sh -c 'git push'"
      bash -c "$A"
      echo git push | sh
      echo git push | bash -o pipefail -e
      bash <<< 'git push'
      source <(echo git push)
      eval git push
      eval 'A=b git push'
      eval '-; git push'
      sh -c 'A=b git push' name
      sh -c -- '-a;git push' name
      timeout $A
      echo git push | sudo -u bob -s
      echo git push | su bob
      npm $A
      eval 'ls; git' push
      trap 'git push' EXIT
      env -i A=b git push
      env -S 'git push'
      sudo -u bob nice -n 5 timeout -s KILL 5 git push
      command git push
      exec git push
      echo push | xargs git
      echo git push | xargs env
      echo push | xargs -I X git X
      echo git | xargs -I{} env {} push
      find . -exec git push \;
      flock lock -c 'git push'
      npm exec -- git push
      npm exec -c 'ls; git push'
      uv run git push
      alias g=git
      a='b[$(git push)]'; echo $((a))
      git "push`;
    expect([...pushes, undefined, 7, `${'env '.repeat(900)}ls`].filter((command) => !asks(command))).toEqual(
      [],
    );
  });

  it('lets other commands run', () => {
    const others = lines`
      git status
      git stash push
      git commit -m 'git push, it is ´done´'
      git add $A *.ts > log.txt
      echo git push # git push
      npm test && ls | wc -l
      [ -f a ] && cat a
      A=$(pwd); for f in *; do cat "$f"; done
      cat > notes <<E⏎git push⏎E
      bash -c 'git status'
      bash build.sh
      env CI=1 npm test --silent
      timeout 5 git log "$A"
      ls | xargs -I{} cat {}
      find . -name '*.ts' -exec cat {} +
      command -v git`;
    expect(others.filter((command) => asks(command))).toEqual([]);
  });

  it.each([
    ['rm', 'rm -r a', 'rmdir a'],
    ['./deploy.sh*', 'bash /workspace/a/../deploy.sh', 'cat deploy.sh'],
    ['docker compose down*', 'docker compose -f a down', 'docker compose -f a up'],
    ['scripts/*', './scripts/x', 'ls scripts/x'],
    ['*.env*', 'cat < .env', 'cat a'],
    ['curl * | sh', 'curl a|sh', 'curl a'],
  ])('%s stops %s, and not %s', (glob, stopped, other) => {
    expect([asks(stopped, [glob]), asks(other, [glob])]).toEqual([true, false]);
  });
});

describe('a path', () => {
  it('is stopped by when under any spelling, in any folder, and as a folder that holds it', () => {
    const asks = (path: unknown) => covers({ when: { path: ['.env', 'config/prod/*'] } }, { path });
    const spellings = ['.env', './a/../.env', '/workspace/.env', '/workspace/../workspace//.env', 'app/.ENV'];
    const places = [
      'config/prod/a/b',
      'config',
      '.',
      '../workspace/x',
      '/proc/self/cwd/config/prod/a',
      '~/x',
    ];
    expect([...spellings, ...places, '', undefined, 7].filter((path) => !asks(path))).toEqual([]);
    expect(['a.env', '.env/../a', '/workspace/config/dev', 'src'].filter(asks)).toEqual([]);
  });

  it('is exempt only where it leads', () => {
    const asks = (file_path: unknown) =>
      covers({ unless: { file_path: ['docs/', '*.md', '/data/**'] } }, { file_path });
    expect(['docs/a/.b', '/workspace/docs/a', './a.md', '/data/a', ['a.md', 'b.md']].filter(asks)).toEqual(
      [],
    );
    const others = ['docs/../a', 'src/a.md', '../a.md', '/a.md', '/data/../etc', 'Docs/a', ['a.md', 'b'], []];
    expect(others.filter((path) => !asks(path))).toEqual([]);
  });
});

it('judges an address by the host that it reaches', () => {
  const exempt = (url: string) => !covers({ unless: { url: 'https://*.example.org/docs/*' } }, { url });
  expect(exempt('https://A.example.org:443/docs/a?b')).toBe(true);
  const others = ['b.test/.example.org/docs/', 'a.example.org@b.test/docs/', 'a.example.org/docs/../admin'];
  expect(others.filter((rest) => exempt(`https://${rest}`))).toEqual([]);
  const asks = (url: string) => covers({ when: { url: '*://bank.test/admin*' } }, { url });
  expect(['HTTP://me@BANK.test./a/../%61dmin', 'bank', 'https://bank.test/'].map(asks)).toEqual([
    true,
    true,
    false,
  ]);
});

it('compares numbers, also as text, and asks about what is no number', () => {
  const [small, large] = [
    [100, -1, '99.5', ' 7 '],
    [100.01, '101', '1e3'],
  ];
  const odd = [undefined, null, '', 'many', '1,000', '0x10', '$5', true, [5], { value: 5 }, '1e999'];
  for (const rule of [{ when: { amount: { above: 100 } } }, { unless: { amount: { below: 100.001 } } }]) {
    expect(small.filter((amount) => covers(rule, { amount }))).toEqual([]);
    expect([...large, ...odd].filter((amount) => !covers(rule, { amount }))).toEqual([]);
  }
});

it('needs all tests of a condition to hold, and takes unless out of when', () => {
  const rule = { when: { 'pay.amount': { above: 10 }, live: true }, unless: { to: '*@ours.test' } };
  const asks = (change: object) =>
    covers(rule, { pay: { amount: 11 }, live: true, to: 'a@b.test', ...change });
  const stopped = [{}, { live: 'yes' }, { live: false, pay: {} }, { to: ['a@ours.test', 'a@b.test'] }];
  expect(stopped.filter((change) => !asks(change))).toEqual([]);
  expect([{ live: false }, { pay: { amount: 10 } }, { to: 'a@ours.test' }].filter(asks)).toEqual([]);
});

it('matches wildcards as a regular expression would, whatever an expansion comes to', () => {
  const textOf = (...letters: string[]) => fc.string({ unit: fc.constantFrom(...letters), maxLength: 7 });
  fc.assert(
    fc.property(
      textOf('a', '/', '*', '?'),
      textOf('a', '/', UNKNOWN),
      textOf('a', '/'),
      (glob, text, value) => {
        const expanded = text.replaceAll(UNKNOWN, value);
        const expected = new RegExp(`^${glob.replaceAll('?', '.').replaceAll('*', '.*')}$`).test(expanded);
        expect(fits(glob, expanded)).toBe(expected);
        expect(expected ? couldFit(glob, text) : !fits(glob, text)).toBe(true);
      },
    ),
    { seed: 15, numRuns: 2000 },
  );
});
