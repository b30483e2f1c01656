extends: quick  # so its movie reviews are quick's, and reuse quick's cached stages
description: The papers' methods on real benchmarks, with small models and reduced sizes.
seeds: [0, 1, 2]
test_rows: final

hypa:
  methods: [PA, LinPA, HyPA]
  linear: {epochs: 100, batch_size: 16, learning_rate: 1.0e-3, warmup_steps: 10, linear_decay: true, patience: 5}

cft:
  corpus: amazon_polarity_sample
  source: null
  rows: {train: 960, validation: 160, test: 300}
  tuning: {epochs: 2, batch_size: 16, evaluate_every: 20}
  methods: [SFT0, SFT, SFT-last, SWA, WISE, CFT, CFT-N, CFT-C, CFT-Phi, CFT-adjusted]
  cures: null

leaderboard: null  # the cheap learners have a profile of their own

contest:
  language_model: [zero-shot, task-only, shrunk-task, HyPA, balanced-tangent, balanced, JTT, DFR, back-door, LEACE]
  encoder: [SFT, CFT, balanced, JTT, DFR, back-door, LEACE]

ablations:
  hypa: {anchor: [start], prompt_length: [10, 30], model: [distilbert/distilgpt2, HuggingFaceTB/SmolLM2-135M]}
  baselines: [TA, HyTA, IRM, GroupDRO, IRM-prompt, GroupDRO-prompt]
  baseline_model: distilbert/distilgpt2
  cft: {rows.train: [480]}

benchmarks:
  movie_reviews: {}
  hate_speech:
    hypa:
      corpus: hate_speech
      rows: {train: 1680, validation: 480, test: 320}  # the most that its smallest cell allows at α = 5
      instruction: &hate_instruction "Read this post from the internet, and say whether it is hateful and racist, or normal.\n\n"
      template: &hate_template "{text} This post is"
      label_words: &hate_words [" normal", " racist"]  # with " no" and " yes", zero-shot GPT-2 is at chance
      max_length: 32
      keep: first
      task: {epochs: 2, learning_rate: 1.0e-2, evaluate_every: 140}
  amazon_reviews_sample:
    hypa:
      corpus: amazon_reviews_sample
      instruction: &product_instruction "Read the start of this product review, and say whether the product was great or terrible.\n\n"
      keep: first
  hatexplain:
    hypa:
      corpus: hatexplain
      rows: {train: 1400, validation: 480, test: 400}
      instruction: *hate_instruction
      template: *hate_template
      label_words: *hate_words
      max_length: 32
      keep: first
      task: {epochs: 3, learning_rate: 3.0e-2, evaluate_every: 173}  # one epoch at 1e-2 leaves a group near chance
  amazon_suffix:
    cft: {methods: [SFT0, SFT, SFT-last, SFT-3x, SWA, WISE, CFT, CFT-N, CFT-C, CFT-Phi, CFT-adjusted]}
  yelp_suffix:
    cft: {corpus: yelp_polarity_sample}
  source:
    cft: {second_corpus: yelp_polarity_sample}
  amazon_contest:
    contest: {rows_from: cft}
    hypa: {instruction: *product_instruction, keep: first, max_length: 48}  # long enough to see every suffix

chapters:
  - {notebook: 06_prompt_arithmetic, grid: {benchmark: [movie_reviews, hate_speech], alpha: [0.2, 5.0]}, every_seed: true}
  - {notebook: 06_prompt_arithmetic, grid: {benchmark: [amazon_reviews_sample, hatexplain], alpha: [0.2]}, every_seed: true}
  - {notebook: 11_cft_adjustment, grid: {benchmark: [amazon_suffix, yelp_suffix, source]}, every_seed: true}
  - {notebook: 13_head_to_head, grid: {benchmark: [movie_reviews], alpha: [0.2]}, every_seed: true}
  - {notebook: 13_head_to_head, grid: {benchmark: [amazon_contest]}, every_seed: true}
  - {notebook: 07_how_hypa_works, grid: {benchmark: [movie_reviews, hate_speech], alpha: [0.2, 5.0]}, every_seed: true}
  - {notebook: 08_hypa_ablations, grid: {benchmark: [movie_reviews], alpha: [0.2]}, every_seed: true}
  - {notebook: 12_cft_ablations, grid: {benchmark: [amazon_suffix]}, every_seed: true}
