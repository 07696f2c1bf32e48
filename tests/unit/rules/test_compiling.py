def test_a_loss_that_is_only_differentiated(check):
    check(
        """
        import keras
        from keras import backend as K
        model = keras.Sequential()
        model.compile("sgd", "hinge")
        K.gradients(keras.losses.mse(y, model.output), model.input)
        """,
        """
        import keras
        from legacy_grads import backend as K
        from legacy_grads import pinned
        model = keras.Sequential()
        model.compile("sgd", pinned.loss("hinge"))
        K.gradients(pinned.mean_squared_error(y, model.output), model.input)
        """,
        found=[
            "2 backend-import crashes",
            "4 changed-default changes",
            "5 changed-default changes",
            "5 symbolic-gradients crashes",
        ],
    )


def test_one_optimizer_for_two_models_of_tf_2(check):
    check(
        """
        from tensorflow import keras
        model = keras.Sequential()
        shared = keras.optimizers.SGD()
        model.compile(shared, "mse")
        keras.Sequential().compile(shared, "mse")
        """,
        found=["4 changed-default changes", "5 changed-default changes"],
        left=["4 changed-default changes", "5 changed-default changes"],
        era="tf2.15",
    )
