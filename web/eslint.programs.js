// For the plain JavaScript outside web/: test programs, examples, and the scripts that wick gives to Node.js.
import js from "@eslint/js";

const nodeGlobals = [...Object.getOwnPropertyNames(globalThis), "require", "module", "__filename", "__dirname"];

export default [
  // These call V8's intrinsics, such as %OptimizeFunctionOnNextCall, which no JavaScript parser takes.
  { ignores: ["tests/programs/node/{events,tiers}.js"] },
  js.configs.recommended,
  {
    // A workload stores results that nothing reads, so that the compiler cannot drop the work.
    rules: { "no-unused-vars": ["error", { varsIgnorePattern: "^(sink|last)$" }] },
    languageOptions: {
      sourceType: "commonjs",
      globals: Object.fromEntries(nodeGlobals.map((name) => [name, "readonly"])),
    },
  },
];
