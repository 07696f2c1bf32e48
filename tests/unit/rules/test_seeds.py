def test_a_seed_gives_other_weights(check):
    check(
        """
        import keras
        import numpy as np
        np.random.seed(1)
        keras.layers.Dense(1)
        """,
        found=["3 changed-default changes"],
        left=["3 changed-default changes"],
    )
