/** How many cases a property test tries: all of them in the stress suite, and the first sixth in `npm test`. */
export const runs = (all) => (import.meta.env.MODE === "stress" ? all : Math.ceil(all / 6));
