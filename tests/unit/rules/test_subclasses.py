def test_a_layer_that_lists_its_weights(check):
    check(
        """
        import keras
        from keras import backend as K
        class Scale(keras.layers.Layer):
            def build(self, shape):
                self.scale = K.variable(1.0)
                self.trainable_weights = [self.scale]
                self.non_trainable_weights.append(K.variable(0.0))
                self.shift = self.add_weight((1,), initializer="zeros")
        """,
        """
        import keras
        from legacy_grads import backend as K
        from legacy_grads import pinned
        class Scale(keras.layers.Layer):
            def build(self, shape):
                self.scale = K.variable(1.0)
                pinned.add_weights(self, [self.scale])
                pinned.add_weights(self, K.variable(0.0), trainable=False)
                self.shift = self.add_weight(shape=(1,), initializer="zeros")
        """,
        found=["2 backend-import crashes", "6 moved-name crashes", "7 moved-name crashes", "8 moved-name crashes"],
    )


def test_the_logs_of_a_batch_need_a_pinned_model(check):
    check(
        """
        import keras
        class Curve(keras.callbacks.Callback):
            def __init__(self, model):
                self.model = model
            def on_batch_end(self, batch, logs):
                print(logs["loss"])
        """,
        """
        import keras
        class Curve(keras.callbacks.Callback):
            def __init__(self, model):
                self.set_model(model)
            def on_batch_end(self, batch, logs):
                print(logs["loss"])
        """,
        found=["4 moved-name crashes", "5 changed-default changes"],
        left=["5 changed-default changes"],
        era=None,
    )
