def test_an_attribute_with_a_home_is_rewritten(check):
    check(
        """
        import keras
        from legacy_grads import backend as K
        net = keras.Sequential()
        net.model.summary()
        net.output._keras_shape
        net.output.shape[1]._value
        """,
        """
        import keras
        from legacy_grads import backend as K
        net = keras.Sequential()
        net.summary()
        K.int_shape(net.output)
        net.output.shape[1]
        """,
        found=["4 moved-name crashes", "5 moved-name crashes", "6 moved-name crashes"],
    )


def test_one_with_none_crashes_only_on_what_is_surely_of_keras(check):
    check(
        """
        import keras
        keras.layers.Dense(1).get_output_at(0)
        def f(thing, env):
            return thing.get_output_at(0), env.reset()
        """,
        found=["2 moved-name crashes"],
        left=["2 moved-name crashes", "4 unverified unknown"],
    )


def test_one_that_is_asked_for_first_does_not_crash(check):
    check(
        """
        import keras
        x = keras.Input((1,))
        if hasattr(x, "_keras_shape"):
            x._keras_shape
        """,
        found=[],
        left=["3 unverified unknown", "4 unverified unknown"],
    )
