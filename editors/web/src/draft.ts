/** What the user has typed: kept over a reload, and packed into links. */

export const modes = ["affine", "mlir", "diff"] as const;

export interface Draft {
  mode: (typeof modes)[number];
  text: string;
  /** The second pane of a comparison. */
  after: string;
}

const key = "affine-ls.draft";
/** A short link can unpack to gigabytes. */
const mostBytes = 4 << 20;

function parse(json: string): Draft {
  const { mode, text, after } = JSON.parse(json) as Record<string, unknown>;
  const known = modes.find((one) => one === mode);
  if (!known || typeof text !== "string" || typeof after !== "string") {
    throw new Error("it holds no text");
  }
  return { mode: known, text, after };
}

/** Gives whether the browser took it. A reload gets this tab's draft, and a new tab the latest of any. */
export function store(draft: Draft): boolean {
  try {
    sessionStorage.setItem(key, JSON.stringify(draft));
    localStorage.setItem(key, JSON.stringify(draft));
    return true;
  } catch {
    return false;
  }
}

export function stored(): Draft | undefined {
  try {
    return parse(sessionStorage.getItem(key) ?? localStorage.getItem(key) ?? "");
  } catch {
    return undefined;
  }
}

/** The part of a link after `#`, which browsers send to no server. */
export async function pack(draft: Draft): Promise<string> {
  const json = new Blob([JSON.stringify(draft)]);
  if (json.size > mostBytes) {
    throw new Error("the text is larger than 4 MiB");
  }
  const packed = await new Response(json.stream().pipeThrough(new CompressionStream("deflate"))).arrayBuffer();
  const binary = Array.from(new Uint8Array(packed), (byte) => String.fromCharCode(byte)).join("");
  return btoa(binary).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

export async function unpack(fragment: string): Promise<Draft> {
  const packed = Uint8Array.from(atob(fragment.replaceAll("-", "+").replaceAll("_", "/")), (one) => one.charCodeAt(0));
  let size = 0;
  const limit = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      size += chunk.length;
      if (size > mostBytes) {
        throw new Error("the text is larger than 4 MiB");
      }
      controller.enqueue(chunk);
    },
  });
  const json = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate")).pipeThrough(limit);
  return parse(await new Response(json).text());
}
