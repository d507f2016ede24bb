import { bench, describe } from "vitest";
import { fill } from "./shapes.js";

const briefly = { time: 30, warmupTime: 5, iterations: 3, warmupIterations: 1 };

describe("fill", () => {
  bench("small", () => fill(2), briefly);
  bench("large 100000", () => fill(100000), briefly);
  bench.skip("skipped", () => fill(1));
});

describe("again", () => {
  describe("nested", () => bench("small", () => fill(20), briefly));
});

bench("alone", () => fill(200), briefly);
