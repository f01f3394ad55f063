import { useEffect, useState } from 'react';
import { useHealth } from './use-health';

/** An ordinary start is over by then, and asks nothing more. */
const PATIENCE_MS = 1500;

function Fault() {
  const { fault } = useHealth();
  return (
    fault && (
      <p className="notice bad" role="alert">
        {fault}
      </p>
    )
  );
}

/** For a window that cannot even learn who is signed in, since that needs Redis too. */
export function WhyNoAnswer() {
  const [isLate, setLate] = useState(false);
  useEffect(() => {
    const timer = setTimeout(() => setLate(true), PATIENCE_MS);
    return () => clearTimeout(timer);
  }, []);
  return isLate && <Fault />;
}
