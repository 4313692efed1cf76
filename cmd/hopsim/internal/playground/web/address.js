// The state in the page's address: #PAGE?name=value&..., or #PAGE?z=DATA if that would be long. DATA is the same query,
// compressed with gzip, whose checksum shows a link that was cut short, and written in base64url.

/** @import { Values } from "./types.js" */

const longestPlainQuery = 400;

/** Chromium takes no address of over 2 MiB. */
export const longestAddress = 2_000_000;

/** No text that the tabs can run is longer. */
const mostUnpackedBytes = 64 << 20;

/**
 * @param {string} page
 * @param {Values} values
 */
export async function toHash(page, values) {
  // Chat programs end a link at some of the marks that URLSearchParams leaves as they are.
  const query = new URLSearchParams(values).toString().replaceAll("*", "%2A").replace(/\.$/, "%2E");
  if (query.length <= longestPlainQuery) return "#" + page + (query && "?" + query);
  const packed = await new Response(new Blob([query]).stream().pipeThrough(new CompressionStream("gzip"))).arrayBuffer();
  const base64 = btoa(Array.from(new Uint8Array(packed), (byte) => String.fromCharCode(byte)).join(""));
  return `#${page}?z=${base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "")}`;
}

/**
 * Splits a hash. The query is null if it has none.
 * @param {string} hash
 */
export function splitHash(hash) {
  const [page, ...rest] = hash.slice(1).split("?");
  return { page, query: rest.length > 0 ? rest.join("?") : null };
}

/**
 * Reads the values of a query. It throws if they are compressed and damaged.
 * @param {string} query
 * @returns {Promise<Values>}
 */
export async function fromQuery(query) {
  const data = new URLSearchParams(query).get("z");
  return Object.fromEntries(new URLSearchParams(data === null ? query : await unpack(data)));
}

/** @param {string} data */
function unpack(data) {
  const packed = Uint8Array.from(atob(data.replaceAll("-", "+").replaceAll("_", "/")), (character) => character.charCodeAt(0));
  let room = mostUnpackedBytes;
  const limit = new TransformStream({
    transform(bytes, next) {
      room -= bytes.length;
      if (room < 0) throw new RangeError("too long");
      next.enqueue(bytes);
    },
  });
  return new Response(new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip")).pipeThrough(limit)).text();
}
