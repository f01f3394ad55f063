import { firstOf, inTurn, type Finding, type Project } from './project';

/**
 * Surefire fetches its provider only once it has found test classes, so it is given all of them and no method to run.
 * `-fn` lets code that does not compile pass. So `validate` comes first, to fail on a wrong version of Maven or Java,
 * and `clean` last, to fail if nothing could be fetched and to leave no stale class.
 */
const FETCH_FOR_TESTS =
  "-fn test '-Dtest=*Test*#none' -Dmaven.test.failure.ignore -DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false";

const wrapper = (project: Project, name: string) =>
  project.paths.has(name) ? (project.isExecutable(name) ? `./${name}` : `bash ${name}`) : undefined;

export function maven(project: Project): Finding | undefined {
  const source = firstOf(project, 'pom.xml');
  if (!source) return undefined;
  const own = project.isOnPath('mvn') ? undefined : wrapper(project, 'mvnw');
  const mvn = `${own ?? 'mvn'} -B`;
  return {
    source,
    needs: own ? 'java' : 'mvn',
    setup: inTurn(`${mvn} -ntp -N validate`, `${mvn} -ntp ${FETCH_FOR_TESTS}`, `${mvn} -ntp clean`),
    check: `${mvn} -o test`,
  };
}

/** A build script is written for one version of Gradle, so the wrapper comes before the PATH. */
export function gradle(project: Project): Finding | undefined {
  const source = firstOf(
    project,
    'build.gradle.kts',
    'build.gradle',
    'settings.gradle.kts',
    'settings.gradle',
  );
  // A project with both builds the same code twice.
  if (!source || project.paths.has('pom.xml')) return undefined;
  const own = wrapper(project, 'gradlew');
  const program = `${own ?? 'gradle'} --no-daemon`;
  return {
    source,
    needs: own ? 'java' : 'gradle',
    // Only running the tests fetches what they need at run time.
    setup: inTurn(`(${program} --continue test || true)`, `${program} clean`),
    check: `${program} --offline test`,
  };
}
