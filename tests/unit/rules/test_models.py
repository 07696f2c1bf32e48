def test_methods_that_are_gone(check):
    check(
        """
        import keras
        model = keras.Sequential()
        model.predict_classes(x)
        model.predict_proba(x)
        model.reset_states()
        model._make_predict_function()
        """,
        """
        import keras
        from legacy_grads import pinned
        model = keras.Sequential()
        pinned.predict_classes(model, x)
        model.predict(x)
        pinned.reset_states(model)
        """,
        found=["3 moved-name crashes", "4 moved-name crashes", "5 moved-name crashes", "6 moved-name crashes"],
    )


def test_the_list_of_layers_is_a_copy(check):
    check(
        """
        import keras
        model = keras.Sequential()
        model.layers.pop()
        keras.Model([a], [model.layers[0](a)])
        """,
        """
        import keras
        model = keras.Sequential()
        model.layers.pop()
        keras.Model(a, model.layers[0](a))
        """,
        found=["3 changed-default changes", "4 changed-default changes"],
        left=["3 changed-default changes"],
    )
