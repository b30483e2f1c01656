"""What can be trained on texts. ``docs/extending.md`` says how tasks, learners, methods, rules and stores fit."""
