def test_recurrent_defaults_are_pinned(check):
    check(
        """
        import keras
        keras.layers.GRU(3, dropout=p)
        keras.layers.LSTM(3, implementation=2)
        """,
        """
        import keras
        from legacy_grads import backend as K
        from legacy_grads import pinned
        pinned.dropout_per_gate(keras.layers.GRU(3, dropout=p, recurrent_activation=K.hard_sigmoid, reset_after=False))
        keras.layers.LSTM(3, recurrent_activation=K.hard_sigmoid)
        """,
        found=["2 changed-default changes", "3 changed-default changes", "3 moved-name crashes"],
    )


def test_the_arguments_of_keras_1(check):
    check(
        """
        import keras
        keras.layers.Conv2D(8, 3, 3, border_mode="same")
        keras.layers.Embedding(5, 2, input_length=n)
        keras.layers.Dense(2, weights=given, activation="selu")
        """,
        """
        import keras
        from legacy_grads import pinned
        keras.layers.Conv2D(8, (3, 3), padding="same")
        keras.layers.Embedding(5, 2, input_shape=(n,))
        pinned.with_weights(keras.layers.Dense(2, activation=pinned.selu), given)
        """,
        found=[
            "2 changed-default changes",
            "2 moved-name crashes",
            "3 moved-name crashes",
            "4 changed-default changes",
            "4 moved-name crashes",
        ],
    )


def test_one_initializer_for_several_layers(check):
    check(
        """
        import keras
        normal = keras.initializers.RandomNormal(0, 0.02)
        keras.layers.TimeDistributed(keras.layers.Dropout(0.1))
        """,
        """
        import keras
        from legacy_grads import pinned
        normal = pinned.drawing_anew(keras.initializers.RandomNormal(0, 0.02))
        pinned.TimeDistributed(keras.layers.Dropout(0.1), like="keras2.2.4")
        """,
        found=["2 changed-default changes", "3 changed-default changes"],
    )


def test_without_an_era_a_default_is_only_listed(check):
    check(
        """
        import keras
        keras.layers.LSTM(3)
        """,
        found=["2 changed-default changes"],
        left=["2 changed-default changes"],
        era=None,
    )


def test_numbers_that_were_read_otherwise(check):
    check(
        """
        from keras import layers
        layers.Conv2DTranspose(8, 3, 2)
        layers.Dense(width / 2)
        layers.Dropout(1.0)
        layers.LeakyReLU(-0.5)
        """,
        """
        from keras import layers
        layers.Conv2DTranspose(8, (3, 2))
        layers.Dense(int(width / 2))
        layers.Dropout(0.0)
        layers.LeakyReLU(-0.5)
        """,
        found=[
            "2 changed-default changes",
            "3 moved-name crashes",
            "4 changed-default changes",
            "5 moved-name crashes",
        ],
        left=["5 moved-name crashes"],
    )


def test_an_attention_keeps_the_scale_of_its_first_values(check):
    check(
        """
        from tensorflow.keras import layers
        layers.MultiHeadAttention(2, 4)
        layers.EinsumDense("ab,bcd->acd", (2, 2), kernel_initializer="he_normal")
        """,
        """
        from tensorflow.keras import layers
        from legacy_grads import pinned
        layers.MultiHeadAttention(2, 4, kernel_initializer=pinned.drawing_anew("glorot_uniform"))
        layers.EinsumDense("ab,bcd->acd", (2, 2), kernel_initializer=pinned.drawing_anew("he_normal"))
        """,
        found=["2 changed-default changes", "3 changed-default changes"],
        era="tf2.15",
    )
