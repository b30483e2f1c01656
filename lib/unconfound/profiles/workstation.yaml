description: The two headline experiments at the papers' data sizes, with five seeds, for two cores and about two days.
seeds: [0, 1, 2, 3, 4]
test_rows: final
jobs: 2
precision: fastest  # bf16 products, which HyPA's authors used too, are twice as fast on a processor that has them

# docs/deviations.md gives the reason for each setting.
hypa:
  corpus: hate_speech
  model: openai-community/gpt2
  rows: {train: 5311, validation: 758, test: 4000}  # training and validation are the authors' at α = 0.2
  sizing: separate
  instruction: "Read this post from the internet, and say whether it is hateful and racist, or normal.\n\n"
  template: "{text} This post is"
  label_words: [" normal", " racist"]
  prompt_length: 100
  max_length: 64
  # 15 epochs at α = 0.2, and as many steps at α = 5, where there are fewer rows. The patience is a third of them.
  task:
    {epochs: 100, max_steps: 4980, batch_size: 16, learning_rate: 3.0e-3, warmup_steps: 10, linear_decay: true,
     evaluate_every: 166, patience: 10}
  confounder: {epochs: 100, batch_size: 8, learning_rate: 1.0e-3, warmup_steps: 10, linear_decay: true, keep_last: true}
  lambdas: [-2, -1, -0.5, -0.3, -0.2, -0.13, -0.09, -0.06, -0.03, 0, 0.03, 0.06, 0.09, 0.13, 0.2, 0.3, 0.5, 1, 2]
  linear_grid: shared
  kappas: [0, 0.2, 0.4, 0.6, 0.8, 1]
  methods: [PA, LinPA, LinPA-plugged, HyPA]

cft:
  corpus: amazon_content_sample
  model: sentence-transformers/all-MiniLM-L6-v2
  sentence: cls  # this model's pooler was never trained with it
  rows: {train: 8000, validation: 2000, test: 4000}
  sizing: separate
  boundaries: words
  max_length: 50
  tuning: {epochs: 10, batch_size: 128, learning_rate: 5.0e-5, linear_decay: true, clip_norm: 1}
  frozen: {epochs: 10, batch_size: 128, learning_rate: 5.0e-4, linear_decay: true, clip_norm: 1}
  checkpoint: authors
  follow_fit: true
  methods: [SFT0, SFT, SFT-last, SWA, WISE, CFT, CFT-N, CFT-adjusted]  # the last two share one training run

benchmarks:
  hate_speech: {}
  amazon_suffix: {}
  source:
    cft: {second_corpus: yelp_polarity_sample}
  yelp_suffix:
    cft:
      corpus: yelp_polarity_sample
      methods: [SFT0, SFT, SFT-last, SWA, WISE, CFT, CFT-N, CFT-C, CFT-Phi, CFT-adjusted]

chapters:
  - {notebook: 06_prompt_arithmetic, grid: {benchmark: [hate_speech], alpha: [0.2]}, every_seed: true}
  - {notebook: 07_how_hypa_works, grid: {benchmark: [hate_speech], alpha: [0.2]}, every_seed: true}
  - {notebook: 11_cft_adjustment, grid: {benchmark: [amazon_suffix]}, every_seed: true}
  - {notebook: 06_prompt_arithmetic, grid: {benchmark: [hate_speech], alpha: [5.0]}, every_seed: true}
  - {notebook: 07_how_hypa_works, grid: {benchmark: [hate_speech], alpha: [5.0]}, every_seed: true}
  - {notebook: 11_cft_adjustment, grid: {benchmark: [source, yelp_suffix]}, every_seed: true}
