def test_an_operator_on_a_weight(check):
    check(
        """
        import keras
        from keras import backend as K
        model = keras.Sequential()
        half = model.layers[0].kernel / 2
        K.function([], [half])
        """,
        """
        import keras
        from legacy_grads import backend as K
        model = keras.Sequential()
        half = K.identity(model.layers[0].kernel) / 2
        K.function([], [half])
        """,
        found=["2 backend-import crashes", "4 weight-arithmetic changes", "5 symbolic-gradients crashes"],
    )
