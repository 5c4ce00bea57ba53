/** What a reader can learn of a chat without reading it: a text that changes with its entries, and whether a run holds it. */
export type Probe = { version: string; isHeld: boolean };
