def test_weights_as_keys(check):
    check(
        """
        import keras
        model = keras.Sequential()
        {weight: 0 for weight in model.trainable_weights}
        """,
        found=["3 changed-default changes"],
        left=["3 changed-default changes"],
    )
