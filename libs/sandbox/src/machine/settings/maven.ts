import { DOMParser } from 'linkedom';
import { ruleFor, type AllowList, type Clean } from './allow-list';
import type { Values } from './values';

/** The part of linkedom's nodes that is used here: its own types need a browser's. */
interface XmlNode {
  nodeType: number;
  nodeName: string;
  textContent: string | null;
  childNodes?: ArrayLike<XmlNode>;
}

const [ELEMENT, TEXT, CDATA] = [1, 3, 4];

const escaped = (text: string): string => text.replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt(0)};`);

function keptContent(node: XmlNode, rule: Clean | AllowList): string {
  const children = Array.from(node.childNodes ?? []);
  if (typeof rule === 'function') {
    // Not `textContent`: after a missing end tag, that has the text of the elements that follow.
    const texts = children.filter(({ nodeType }) => nodeType === TEXT || nodeType === CDATA);
    return escaped(
      rule(
        texts
          .map(({ textContent }) => textContent)
          .join('')
          .trim(),
      ) ?? '',
    );
  }
  return children
    .map((child) => {
      const childRule = child.nodeType === ELEMENT && ruleFor(rule, child.nodeName);
      const content = childRule && keptContent(child, childRule);
      return content ? `<${child.nodeName}>${content}</${child.nodeName}>\n` : '';
    })
    .join('');
}

/** A `settings.xml` with its mirrors and repositories alone. Maven refuses an empty file, so it is never that. */
export function cleanMavenSettings(text: string, { plain, packages }: Values): string {
  const repository = {
    'id|layout': plain,
    url: packages,
    'releases|snapshots': { 'enabled|updatePolicy|checksumPolicy': plain },
  };
  const mirror = { 'id|mirrorOf|layout|mirrorOfLayouts|blocked': plain, url: packages };
  const settings: AllowList = {
    mirrors: { mirror },
    activeProfiles: { activeProfile: plain },
    profiles: {
      profile: {
        id: plain,
        activation: { 'activeByDefault|jdk': plain },
        repositories: { repository },
        pluginRepositories: { pluginRepository: repository },
      },
    },
  };
  const document = new DOMParser().parseFromString(text, 'text/xml') as unknown as XmlNode;
  return keptContent(document, { settings }) || '<settings/>\n';
}
