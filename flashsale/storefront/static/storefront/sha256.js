// SHA-256 (FIPS 180-4). The browser's own answers each hash with a promise, which makes a search
// many times slower, and is missing on pages that are not served by HTTPS.

const primes = [];
for (let n = 2; primes.length < 64; n++) if (primes.every((prime) => n % prime)) primes.push(n);

const fraction = (number) => (number % 1) * 2 ** 32;
const START = Int32Array.from(primes.slice(0, 8), (prime) => fraction(Math.sqrt(prime)));
const ROUNDS = Int32Array.from(primes, (prime) => fraction(Math.cbrt(prime)));

const schedule = new Int32Array(64);
const rotate = (word, bits) => (word >>> bits) | (word << (32 - bits));

/** The hash of an ASCII text, as eight signed words. */
export function sha256(text) {
  const state = START.slice();
  const blocks = Math.ceil((text.length + 9) / 64);
  for (let block = 0; block < blocks; block++) {
    schedule.fill(0);
    for (let index = 0, at = 64 * block; index < 64 && at <= text.length; index++, at++) {
      const byte = at < text.length ? text.charCodeAt(at) : 0x80;
      schedule[index >> 2] |= byte << (24 - 8 * (index % 4));
    }
    if (block === blocks - 1) schedule[15] = 8 * text.length;
    compress(state);
  }
  return state;
}

function compress(state) {
  for (let round = 16; round < 64; round++) {
    const early = schedule[round - 15];
    const late = schedule[round - 2];
    const earlyMix = rotate(early, 7) ^ rotate(early, 18) ^ (early >>> 3);
    const lateMix = rotate(late, 17) ^ rotate(late, 19) ^ (late >>> 10);
    schedule[round] = schedule[round - 16] + earlyMix + schedule[round - 7] + lateMix;
  }
  let [a, b, c, d, e, f, g, h] = state;
  for (let round = 0; round < 64; round++) {
    const choice = (rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25)) + ((e & f) ^ (~e & g));
    const majority = (rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
    const sum = (h + choice + ROUNDS[round] + schedule[round]) | 0;
    h = g;
    g = f;
    f = e;
    e = (d + sum) | 0;
    d = c;
    c = b;
    b = a;
    a = (sum + majority) | 0;
  }
  [a, b, c, d, e, f, g, h].forEach((word, index) => (state[index] += word));
}
