def test_statistics_are_pinned_where_compile_is_not(check):
    check(
        """
        from tensorflow import keras
        model = keras.Sequential([keras.layers.BatchNormalization(), keras.layers.Conv2D(1, 1)])
        model.fit(x, y)
        """,
        """
        from tensorflow import keras
        from legacy_grads import pinned
        model = keras.Sequential([pinned.BatchNormalization(like="tf2.10"), keras.layers.Conv2D(1, 1)])
        model.fit(x, y)
        """,
        found=["2 changed-default changes"],
        era="tf2.10",
    )


def test_a_flag_after_compile(check):
    check(
        """
        from tensorflow import keras
        model = keras.Sequential()
        model.compile("sgd", "mse")
        model.trainable = False
        """,
        found=["4 changed-default changes"],
        left=["4 changed-default changes"],
        era="tf2.15",
    )


def test_the_order_of_weights(check):
    check(
        """
        import keras
        keras.Sequential([keras.layers.BatchNormalization()]).weights
        """,
        found=["2 changed-default changes"],
        left=["2 changed-default changes"],
    )
