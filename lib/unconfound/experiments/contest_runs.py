from unconfound.sweeps.borrowing import texts_as_seen
