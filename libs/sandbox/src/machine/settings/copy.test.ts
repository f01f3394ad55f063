import { expect, test } from '@jest/globals';
import { fakeHome, PROGRAM, SECRET } from '../fake-home.suite';

const URL = `https://me:${SECRET}@mirror.test/x`;
const CLEAN = 'https://mirror.test/x';

/** Each file as a user has it, and what the tool must find in the sandbox. */
const FILES: Record<string, [string, ...string[]]> = {
  '.npmrc': [
    `registry=${URL}\n@a:registry = "\${MIRROR}"\n@b:registry=https://b.test/\${TOKEN}/\n//mirror.test/:_authToken=${SECRET}\n_auth=${SECRET}\n; ${SECRET}\n`,
    `registry=${CLEAN}\n`,
    `@a:registry=${CLEAN}\n`,
  ],
  '.yarnrc': [`registry "${URL}"\nstrict-ssl false\n_authToken "${SECRET}"\n`, `"registry" "${CLEAN}"\n`],
  '.yarnrc.yml': [
    `npmAuthToken: ${SECRET}\nnpmScopes:\n  a:\n    npmRegistryServer: ${URL}\n    npmAuthToken: ${SECRET}\n`,
    `npmScopes:\n  a:\n    npmRegistryServer: ${CLEAN}\n`,
  ],
  '.config/pip/pip.conf': [
    `[global]\nIndex_URL: ${URL}\nextra-index-url =\n    ${URL}\n\n    ${URL}\npassword = ${SECRET}\n`,
    `index-url = ${CLEAN}\n`,
    `extra-index-url = ${CLEAN} ${CLEAN}\n`,
  ],
  '.config/uv/uv.toml': [
    `publish-url = "${SECRET}"\n[[index]]\nurl = "${URL}"\ndefault = true\npassword = "${SECRET}"\n`,
    `[[index]]\nurl = "${CLEAN}"\ndefault = true`,
  ],
  '.condarc': [`channels:\n  - https://mirror.test/t/${SECRET}/x\n`, `channels:\n  - ${CLEAN}\n`],
  '.config/go/env': [
    `GOPROXY=${URL},direct\nGOAUTH=${SECRET}\nGOMODCACHE=/${SECRET}\n`,
    `GOPROXY=${CLEAN},direct\n`,
  ],
  '.cargo/config.toml': [
    `[source.crates-io]\nreplace-with = "a"\n[registries.a]\nindex = "sparse+${URL}"\ntoken = "${SECRET}"\n[env]\nKEY = "${SECRET}"\n`,
    'replace-with = "a"',
    `[registries.a]\nindex = "sparse+${CLEAN}"`,
  ],
  '.gradle/gradle.properties': [
    `systemProp.javax.net.ssl.trustStoreType=JKS\nsystemProp.https.proxyHost=proxy.test\nsystemProp.https.proxyPassword=${SECRET}\nsigning.key=${SECRET}\n`,
    'systemProp.javax.net.ssl.trustStoreType = JKS\n',
  ],
  '.config/mise/config.toml': [`[tools]\nnode = "22"\n[env]\nKEY = "${SECRET}"\n`, '[tools]\nnode = "22"'],
  '.m2/settings.xml': [
    `<?xml version="1.0"?>\n<settings xmlns="http://maven.apache.org/SETTINGS/1.0.0"><!-- ${SECRET} -->
      <servers><server><id>a</id><password>${SECRET}</password></server></servers>
      <mirrors><mirror><id>a&amp;b</id><url>\n${URL}\n</url><mirrorOf><![CDATA[central]]></mirrorOf></mirror></mirrors>
      <proxies><proxy><host>proxy.test</host><password>${SECRET}</password></proxy></proxies>
      <profiles><profile><id><![CDATA[work]]><password>${SECRET}</password></profile><profile><properties><gpg>${SECRET}</gpg></properties></profile></profiles></settings>`,
    `<id>a&#38;b</id>\n<url>${CLEAN}</url>`,
    '<mirrorOf>central</mirrorOf>',
  ],
};

const homeWith = (save: (text: string) => string | Buffer) =>
  fakeHome(Object.fromEntries(Object.entries(FILES).map(([name, [text]]) => [name, save(text)])));

test.each<[string, (text: string) => string | Buffer]>([
  ['plain text', (text) => text],
  ['CRLF and a BOM', (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`],
  ['UTF-16', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
])('copies mirror settings saved as %s, without their credentials and proxies', async (_, save) => {
  const { read, leaks } = await homeWith(save).inspect({ MIRROR: URL, TOKEN: SECRET });
  expect(leaks).toEqual([]);
  for (const [name, [, ...expected]] of Object.entries(FILES)) {
    for (const text of expected) expect(read(name)).toContain(text);
    expect(read(name)).not.toContain('proxy.test');
  }
});

test('shows the copies in a mounted folder too, and nothing of a file that does not parse', async () => {
  const mounts = ['~/.m2', '~/.cargo', '~/.config', '~/.gradle'];
  const sound = await homeWith((text) => text).inspect({}, { mounts });
  expect([sound.leaks, sound.read('.m2/settings.xml')]).toEqual([[], expect.stringContaining(CLEAN)]);
  const broken = await homeWith((text) => `<a "[{${text}`).inspect({}, { mounts });
  expect([broken.leaks, broken.read('.m2/settings.xml')]).toEqual([[], expect.stringMatching(/^<settings/)]);
});

test("finds settings that are kept elsewhere, with their certificates, and prefers the user's to a toolchain's", async () => {
  const { read, leaks } = await fakeHome({
    'node/bin/node': PROGRAM,
    'node/include/node/node.h': '',
    'node/etc/npmrc': `registry=https://global.test/\ncafile=~/ca.pem\n_auth=${SECRET}`,
    'ca.pem': 'certificate',
    '.npmrc': '-> dotfiles/npmrc',
    'dotfiles/npmrc': `registry=${URL}`,
    'rust/config.toml': FILES['.cargo/config.toml']?.[0] ?? '',
    'xdg/go/env': `GOPROXY=${URL}`,
    'maven/bin/m2.conf': '',
    'maven/conf/settings.xml': FILES['.m2/settings.xml']?.[0] ?? '',
  }).inspect({ PATH: '~/node/bin:~/maven/bin', CARGO_HOME: '~/rust', XDG_CONFIG_HOME: '~/xdg' });
  expect(leaks).toEqual([]);
  for (const name of ['.npmrc', '.cargo/config.toml', '.config/go/env', 'maven/conf/settings.xml']) {
    expect(read(name)).toContain(CLEAN);
  }
  expect(read('ca.pem')).toBe('certificate');
});
