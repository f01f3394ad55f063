export const HOME_NAME = '.convoke';
/** In a home, the file that describes its running server. */
export const SERVER_RECORD = 'server.json';

export const defaultHomePath = (): string => process.env.CONVOKE_HOME || HOME_NAME;
