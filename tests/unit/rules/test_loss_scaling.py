def test_the_methods_of_keras_2_crash(check):
    findings = ["4 moved-name crashes", "5 moved-name crashes"]
    check(
        """
        import tensorflow as tf
        def step(optimizer, loss, weights):
            with tf.GradientTape() as tape:
                scaled = optimizer.get_scaled_loss(loss())
            return optimizer.get_unscaled_gradients(tape.gradient(scaled, weights))
        """,
        found=findings,
        left=findings,
        era="tf2.15",
    )


def test_a_method_of_the_users_own_stays(check):
    check(
        """
        import tensorflow as tf
        class Scaler:
            def get_scaled_loss(self, loss):
                return 8 * loss
        Scaler().get_scaled_loss(tf.constant(1.0))
        """,
        found=[],
        era="tf2.15",
    )
