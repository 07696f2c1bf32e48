def test_the_total_loss_and_its_feeds(check):
    check(
        """
        import keras
        from keras import backend as K
        model = keras.Sequential()
        K.function(model._feed_inputs + model._feed_targets, [model.total_loss])
        """,
        """
        import keras
        from legacy_grads import backend as K
        model = keras.Sequential()
        K.function(model.inputs + K.model_loss(model).targets, [K.model_loss(model).loss])
        """,
        found=["2 backend-import crashes", "4 model-loss crashes", "4 symbolic-gradients crashes"],
    )
