const SCHEME = String.raw`[a-z][a-z\d+.-]*://`;
const HOST = String.raw`[\w.-]+(?::\d+)?(?:/|$)`;
/** A password is often pasted unescaped, so this runs to the `@` before a host. A proxy may have no scheme. */
const USERINFO = new RegExp(String.raw`^(?!${HOST})(?!/)(?:.*?@(?=${HOST})|.*@)`, 'i');
/** Splits a list, or a `name=url`, before each URL's host. */
const AFTER_SCHEME = new RegExp(String.raw`((?:[,|]${SCHEME})|://)`, 'i');

/** Removes the user, password and query of each URL in a setting, and the token in a conda channel's path. */
export const withoutUrlCredentials = (value: string): string =>
  value.replace(/\S+/g, (word) =>
    word
      .split(AFTER_SCHEME)
      .map((part, index) => {
        if (index % 2) return part;
        if (index === 0) return part.includes(':') ? part.replace(USERINFO, '') : part;
        return part
          .replace(USERINFO, '')
          .replace(/\?[^,|]*/, '')
          .replace(/^([^/]+)\/t\/[^/]+/, '$1');
      })
      .join(''),
  );
