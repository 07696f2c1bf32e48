def test_the_masks_of_tf_2_are_pinned_unless_the_layer_is_unrolled(check):
    check(
        """
        from tensorflow.keras import layers
        layers.Bidirectional(layers.LSTM(3, dropout=rate))
        layers.GRU(3, dropout=0.1, unroll=True)
        layers.GRU(3, dropout=0.1, recurrent_dropout=0.1)
        layers.GRU(3, dropout=0.1, unroll=True, implementation=1)
        layers.SimpleRNN(3, recurrent_dropout=0.1)
        """,
        """
        from tensorflow.keras import layers
        from legacy_grads import pinned
        layers.Bidirectional(pinned.dropout_per_step(layers.LSTM(3, dropout=rate)))
        layers.GRU(3, dropout=0.1, unroll=True)
        pinned.dropout_per_step(layers.GRU(3, dropout=0.1, recurrent_dropout=0.1))
        pinned.dropout_per_gate(layers.GRU(3, dropout=0.1, unroll=True, implementation=1))
        pinned.dropout_per_step(layers.SimpleRNN(3, recurrent_dropout=0.1))
        """,
        found=[
            *(f"{line} changed-default changes" for line in (2, 4)),
            "5 moved-name crashes",
            "6 changed-default changes",
        ],
        left=["6 unverified unknown"],  # the sweep has not tried that pair
        era="tf2.15",
    )


def test_a_wrapped_layer_keeps_its_options_and_its_mask(check):
    check(
        """
        import tensorflow as tf
        from tensorflow.keras.layers import GRU, Bidirectional, Masking
        Masking()
        Bidirectional(GRU(3, tf.tanh, dropout=0.1, go_backwards=True, return_sequences=True))
        """,
        """
        from tensorflow.keras.layers import GRU, Masking
        from legacy_grads import pinned
        Masking()
        pinned.keeping_masks(pinned.bidirectional(pinned.dropout_per_step(GRU(3, "tanh", dropout=0.1, go_backwards=True, return_sequences=True))))
        """,  # noqa: E501
        found=["4 changed-default changes", "4 changed-default crashes", "4 moved-name crashes"],
        era="tf2.15",
    )


def test_what_has_no_pin_is_listed(check):
    code = """
        from keras.layers import LSTM, Bidirectional
        LSTM(3, recurrent_activation="sigmoid", recurrent_dropout=0.1, implementation=2)
        Bidirectional(LSTM(3, recurrent_activation="sigmoid", stateful=True))
        """
    listed = ["2 changed-default changes", "3 changed-default changes"]
    check(code, found=listed, left=listed)
