"""Running experiments: profiles, their jobs, the stage cache, and the local and Slurm executors."""
