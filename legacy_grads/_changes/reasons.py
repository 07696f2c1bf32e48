"""The reasons that many entries give for a tool not to handle them."""

from .change import Skips

# parity
NO_GRADIENT = "no step shows it, but where a program crashes, the command shows what `migrate` finds on that line"
SUSPECTED = "it reports the difference, and the command names it as a suspect if `migrate` finds it"

# migrate
UNVERIFIED = "it lists such code as unverified"
MEASURED = "it lists the uses that the sweep found to differ"
FLAGGED_MASK = "it flags a mask that may reach this layer"
PINNED_LOSS = "the loss that it writes for Keras 2.2.4 covers it"
GRAPH_CODE = "it flags or rewrites the graph code that relies on it"
RENAMED = "it writes the new name"

# run
ON_KERAS_2 = "it runs on the last Keras 2, which has the old behaviour"
IN_TF1_MODE = "the last Keras 2 has the old behaviour in TF 1's mode"
REAL_KERAS = "it runs the real standalone Keras"
NOT_RESTORED = "it has no patch for it"

# load
IN_THE_FILE = "the file records the setting"
NOT_IN_FILES = "a file holds nothing that it affects"
NEW_TRAINING = "a loaded model trains by the new stack's rules"

# For what Keras 3 changed about the code around a model, or about training.
ONLY_MIGRATE = Skips(parity=NO_GRADIENT, run=ON_KERAS_2, load=NOT_IN_FILES)
