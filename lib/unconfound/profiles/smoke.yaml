extends: quick
description: Every notebook on tiny random models, to test the code. Its numbers mean nothing.
test_rows: development

hypa:
  model: tiny-gpt2
  rows: {train: 96, validation: 96, test: 48}
  validation_per_cell: 16
  prompt_length: 4
  max_length: 24
  task: {evaluate_every: 6, warmup_steps: 2}
  confounder: {warmup_steps: 2}
  confounder_rows: 64
  methods: [PA, LinPA, HyPA]

cft:
  model: tiny-bert
  rows: {train: 120, validation: 40, test: 40}
  tuning: {epochs: 2, learning_rate: 3.0e-3}
  frozen: {epochs: 10}
  methods: [SFT0, SFT, SFT-last, SFT-3x, SWA, WISE, CFT, CFT-N, CFT-C, CFT-Phi, CFT-adjusted]
  cures: null

leaderboard: {embeddings: {model: tiny-bert}}

ablations:
  hypa: {anchor: [start], prompt_length: [2], model: [tiny-qwen3]}
  linear_models: [tiny-qwen3]
  baselines: [TA, HyTA, IRM, GroupDRO, IRM-prompt, GroupDRO-prompt]
  cft: {level: [2], rows.train: [60], layer: [1]}
