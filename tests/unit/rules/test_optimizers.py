def test_arguments_and_formulas_of_tf_2(check):
    check(
        """
        from tensorflow import keras
        model = keras.Sequential()
        model.fit(x, y)
        keras.optimizers.RMSprop(lr=0.1)
        keras.optimizers.SGD(0.1, decay=0.5)
        """,
        """
        from tensorflow import keras
        from legacy_grads import pinned
        model = keras.Sequential()
        model.fit(x, y)
        pinned.RMSprop(learning_rate=0.1)
        keras.optimizers.SGD(keras.optimizers.schedules.InverseTimeDecay(0.1, 1, 0.5))
        """,
        found=["4 changed-default changes", "4 moved-name crashes", "5 changed-default changes"],
        era="tf2.2",
    )


def test_updates_come_from_the_backend(check):
    check(
        """
        import keras
        from keras import backend as K
        model = keras.Sequential()
        K.function([], [], model.optimizer.get_updates(loss, weights))
        """,
        """
        import keras
        from legacy_grads import backend as K
        model = keras.Sequential()
        K.function([], [], K.get_updates(model.optimizer, loss, weights))
        """,
        found=["2 backend-import crashes", "4 optimizer-updates crashes", "4 symbolic-gradients crashes"],
    )
