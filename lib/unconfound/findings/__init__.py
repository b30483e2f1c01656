"""What recorded results show: tables, figures, and the verdicts on the papers' claims."""
