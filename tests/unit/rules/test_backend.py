def test_the_import_moves(check):
    check(
        """
        from keras import backend as K
        K.function([x], K.gradients(y, x))
        K.set_learning_phase(1)
        """,
        """
        from legacy_grads import backend as K
        K.function([x], K.gradients(y, x))
        K.set_learning_phase(1)
        """,
        found=["1 backend-import crashes", "2 symbolic-gradients crashes", "3 changed-default changes"],
        left=["3 changed-default changes"],
    )


def test_a_function_that_changed_keeps_the_import(check):
    check(
        """
        from tensorflow.keras import backend as K
        K.batch_dot(a, b)
        """,
        found=["1 backend-import crashes", "2 changed-default changes"],
        left=["1 backend-import crashes", "2 changed-default changes"],
        era="tf2.15",
    )
