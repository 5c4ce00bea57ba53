import { useEffect, useState } from "preact/hooks";

/** What is on show. It lives in the address, so a reload and the Back button keep it. */
export type Route = {
  chat?: string;
  view?: string;
  step?: string;
  /** The chat that `step` belongs to, if that is the one on the other side of a comparison. */
  of?: string;
  /** The text that the conversation is first searched for. */
  find?: string;
};

const current = (): Route => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export function hrefOf(route: Route): string {
  return `#${new URLSearchParams(Object.entries(route).filter(([, value]) => value !== undefined))}`;
}

/** The address of what is on show, with a change. */
export const hrefWith = (change: Route): string => hrefOf({ ...current(), ...change });

export function useRoute(): Route {
  const [route, setRoute] = useState(current);
  useEffect(() => {
    const follow = () => setRoute(current());
    addEventListener("hashchange", follow);
    follow();
    return () => removeEventListener("hashchange", follow);
  }, []);
  return route;
}
