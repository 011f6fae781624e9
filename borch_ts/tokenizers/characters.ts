/** Classes of characters, as the insides of a pattern's brackets. */

export const WORD = String.raw`\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\p{Join_Control}`;
export const SPACE = String.raw`\p{White_Space}`;
export const CHINESE =
  String.raw`\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff` +
  String.raw`\u{20000}-\u{2a6df}\u{2a700}-\u{2b81f}\u{2b920}-\u{2ceaf}\u{2f800}-\u{2fa1f}`;

export const oneOf = (characters: string): RegExp => new RegExp(`[${characters}]`, "gu");

const encoder = new TextEncoder();
export const utf8 = (text: string): Uint8Array => encoder.encode(text);
