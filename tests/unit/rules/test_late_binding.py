def test_a_lambda_in_a_loop(check):
    check(
        """
        import keras
        for at in range(3):
            keras.layers.Lambda(lambda x: x[:, at])
            keras.layers.Lambda(lambda x, at=at: x[:, at])
        """,
        found=["3 changed-default changes"],
        left=["3 changed-default changes"],
    )
