def test_a_recurrent_layer_passes_its_mask_on(check):
    check(
        """
        import keras
        keras.layers.Masking()
        keras.layers.Bidirectional(keras.layers.SimpleRNN(1, return_sequences=True))
        """,
        """
        import keras
        from legacy_grads import pinned
        keras.layers.Masking()
        pinned.carrying_outputs(keras.layers.Bidirectional(keras.layers.SimpleRNN(1, return_sequences=True)))
        """,
        found=["3 changed-default changes"],
    )


def test_other_layers_may_treat_it_otherwise(check):
    check(
        """
        import keras
        keras.layers.Masking()
        keras.layers.GlobalAveragePooling1D()
        """,
        found=["2 changed-default changes"],
        left=["2 changed-default changes"],
    )
