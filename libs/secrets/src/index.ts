export * from './key-file-values';
export * from './key-files';
export * from './loans';
export * from './login';
export * from './masked-patch';
export {
  credentialsIn,
  credentialsInText,
  isAddress,
  isMaskable,
  isSecretName,
  loginAddressesIn,
  looksRandom,
} from './recognition';
export * from './placeholders';
export * from './redactor';
export * from './restoring';
export * from './team-credentials';
export * from './variables';
export * from './kept-credentials';
