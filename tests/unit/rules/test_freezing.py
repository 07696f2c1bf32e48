def test_a_models_flag_is_set_as_it_was(check):
    check(
        """
        import keras
        model = keras.Sequential()
        model.trainable = False
        for layer in model.layers:
            layer.trainable = a or b
        """,
        """
        import keras
        from legacy_grads import pinned
        model = keras.Sequential()
        pinned.set_trainable(model, False, like="keras2.2.4")
        for layer in model.layers:
            pinned.set_trainable(layer, a or b, like="keras2.2.4")
        """,
        found=["3 changed-default changes", "5 changed-default changes"],
    )


def test_a_chain_of_flags_is_left(check):
    check(
        """
        import keras
        model = keras.Sequential()
        other = model.trainable = False
        """,
        found=["3 changed-default changes"],
        left=["3 changed-default changes"],
    )


def test_a_frozen_wrapper_of_tf_2(check):
    check(
        """
        from tensorflow import keras
        keras.layers.TimeDistributed(keras.layers.Dense(1), trainable=False)
        """,
        found=["2 changed-default changes"],
        left=["2 changed-default changes"],
        era="tf2.15",
    )


def test_wrapping_thawed_a_layer(check):
    check(
        """
        import keras
        keras.layers.Bidirectional(keras.layers.SimpleRNN(1, trainable=False))
        """,
        found=["2 changed-default changes"],
        left=["2 changed-default changes"],
    )
