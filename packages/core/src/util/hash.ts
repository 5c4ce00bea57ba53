import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex } from "@noble/hashes/utils.js";

const encoder = new TextEncoder();

/** A short, stable fingerprint of a JSON value. Web Crypto will not do, as it has no synchronous digest. */
export function hashOf(value: unknown): string {
  return hashOfText([JSON.stringify(value) ?? ""]);
}

export function hashOfText(pieces: Iterable<string>): string {
  const hash = sha256.create();
  for (const piece of pieces) hash.update(encoder.encode(piece));
  return bytesToHex(hash.digest()).slice(0, 32);
}
